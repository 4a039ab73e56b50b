"""What people at the line should do about a cause."""

from collections.abc import Sequence

from inline.domain.fault import FaultCode
from inline.domain.reasons import Reason

ON_MANUAL_PARTS = {
    Reason.empty: "Check that the parts are filled, and that the photo-eye fires when they are under the cameras.",
    Reason.too_many_unknown: "Look for water on the window, or for a material that the model must be taught.",
    Reason.unknown_product: "Check what is being run. A new product must be taught first.",
    Reason.unsure_product: "Check what is being run. If this is common, teach more parts of both products.",
    Reason.foreign_matter: "Take the part off the line, and search it where the picture is marked.",
    Reason.not_one_whole_box: "Space the boxes out, and check the guides and the trigger's timing.",
    Reason.not_aligned: "Check that the fill is within the calibrated heights, and that no camera has moved.",
    Reason.unlike_training: "Send a sample to the laboratory. If the material is right, teach it.",
    Reason.not_classified: "Check the focus.",
    Reason.too_close_to_limit: "Only the laboratory can tell which side of the limit this part is on.",
    Reason.no_limits: "Give the product limits on the Limits page.",
    Reason.missing_measurement: "Check that the product's limits fit what its model measures.",
    Reason.no_model: "Train and activate a model on the Teach page.",
    Reason.not_calibrated: "Halt the station, and calibrate it on the Instrument page.",
    Reason.instrument_drift: "Clean the window and check the lights. Then calibrate again.",
    Reason.not_identified: "Check the running product, and that the PLC gives each part its id in time.",
    Reason.bad_capture: "Check the cameras' cables, and the gap between the parts.",
    Reason.too_late: "Slow the belt, or stop other work on the station's computer.",
    Reason.overloaded: "Slow the belt, or stop other work on the station's computer.",
    Reason.measuring_failed: "Call the engineer. The station's log has the cause.",
    Reason.store_failed: "Call maintenance to check the station's disk.",
    Reason.withheld: "Check the connection to the PLC, and the ids that it gives.",
    Reason.overgrown: "Plate a thinner dilution.",
    Reason.no_better_than_guessing: "Roll the model back, or train it on more samples.",
    Reason.not_grains: "Level the sample, and let it fill the view.",
    Reason.blurred: "Clean the window, and check the focus and the height of the sample.",
    Reason.badly_exposed: "Check the lights, and clean the window.",
    Reason.grains_too_fine: "Sieve this sample in the laboratory. The cameras would have to be closer.",
    Reason.grains_too_coarse: "Sieve this sample in the laboratory. The cameras would have to see more of it.",
    Reason.cut_off: "Scan it again, on foam in the middle of the table, and with a view that is wide enough.",
    Reason.unreadable: "Mend that, and put it in the watched folder again.",
    Reason.unsure_movement: "Look at the video, and check the camera and its colour palette.",
    Reason.outdated_correction: "Fit the correction again on the Lab page, or remove it.",
    Reason.check_failed: "See the Quality page for what failed. Mend that, and run the daily check again.",
}

ON_FAULTS = {
    FaultCode.connecting: "Check that device's power and cable.",
    FaultCode.device_failed: "Check that device's power and cable.",
    FaultCode.device_hung: "Restart the station, and switch that device off and on.",
    FaultCode.not_calibrated: ON_MANUAL_PARTS[Reason.not_calibrated],
    FaultCode.no_model: ON_MANUAL_PARTS[Reason.no_model],
    FaultCode.calibration_misfit: "Put the cameras' and lights' settings back, or calibrate again.",
    FaultCode.store_failed: "Check the station's disk, and close any other program that has its database open.",
    FaultCode.loop_stopped: "Restart the station.",
    FaultCode.check_failed: ON_MANUAL_PARTS[Reason.check_failed],
}


def on_product_drift(measurements: Sequence[str]) -> str:
    """What is measured tells the material."""
    words = {word for name in measurements for word in name.split("_")}
    if "moisture" in words:
        check = "Check the stockpile, its drainage and the weather."
    elif words & {"d50", "fineness", "passing"}:
        check = "Check the screens, the crusher and which stockpile is being drawn."
    elif words & {"meat", "lean", "fat", "rind", "bone", "cartilage"}:
        check = "Check the raw material and the cutting."
    else:
        check = "Check the material and the process before the station."
    return f"{check} If the change is meant, have the control limits learned anew."
