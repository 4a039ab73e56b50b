"""Real cameras' node descriptions, run by GenApi over registers in memory.

A description holds no register contents. What a camera would report of itself is therefore assumed: it has every
node and entry that it lists, and a limit that it would report is wide. Names, types, fixed limits, formulas, and
all that depends on other settings are the maker's.
"""

from collections import defaultdict
from contextlib import suppress
from functools import cache
from xml.etree import ElementTree

from genicam import genapi

from drivers.camera import CameraSettings
from drivers.genicam import clock
from drivers.genicam.features import Features
from drivers.genicam.gentl import node_named
from drivers.genicam.nodes import Nodes

FILES = {
    "ace 2": "Basler-a2A2600-20gmBAS.xml",
    "ace": "Basler-acA1300-60gm.xml",
    "ace NIR": "Basler-acA2000-50gmNIR.xml",
    "pilot": "Basler_piA640_210gm.xml",
    "Blackfly": "FLIR-BFS-PGE-13Y3M.xml",
    "Blackfly colour": "FLIR-BFS-PGE-23S6C.xml",
    "Mako": "AVT_Mako_G234B.xml",
    "Alvium": "Allied_Vision_1800_U-811m.xml",
}
REGISTERS = ("IntReg", "MaskedIntReg", "FloatReg", "StringReg", "Register")
PARTS_OF_A_NODE = ("EnumEntry", "pVariable", "Constant", "Expression")
NO_PART_OF_THE_VALUE = ("pInvalidator", "pSelected", "pError", "pAlias", "pCastAlias", "pPort", "pFeature")
WIDE = {"pMin": ("Min", "0"), "pMax": ("Max", "2000000000"), "pInc": ("Inc", "1")}
GIGE = {"GevSCPSPacketSize": 1500, "DeviceLinkSpeed": 125_000_000, "GevLinkSpeed": 1000}
LATCHED = {"TimestampLatchValue": 0, "GevTimestampValue": 0}
POWER_UP = {"Width": 1280, "Height": 960, "GevTimestampTickFrequency": 125_000_000, **GIGE, **LATCHED}


class Memory(genapi.AbstractPort):
    def __init__(self):
        super().__init__()
        self._bytes = defaultdict(int)

    def get_access_mode(self):
        return genapi.EAccessMode.RW

    def read(self, address, length):
        return bytes(self._bytes[address + offset] for offset in range(length))

    def write(self, address, data):
        self._bytes.update(enumerate(bytes(data), address))


class DescribedCamera:
    """`lacks` names nodes and "Node.Entry" that this camera does not offer. `reports` are values that it would give."""

    def __init__(self, path, lacks=(), **reports):
        reports = POWER_UP | reports
        self.map = genapi.NodeMap()
        self.map.load_xml_from_string(_description(path, tuple(lacks), tuple(reports)))
        self._memory = Memory()
        self.map.connect(self._memory, "Device")
        self.epoch_s, self.ticks_per_s = 1000.0, reports["GevTimestampTickFrequency"]  # of its clock
        # By node: called whenever the driver looks that node up.
        self.hooks = {"TimestampLatch": self._latch, "GevTimestampControlLatch": self._latch}
        self.nodes = Nodes("42", self._lookup)
        self.report(**reports)
        self._power_up()

    def __getitem__(self, name):
        return self.map.get_node(name).value

    def __setitem__(self, name, value):
        """As the maker's viewer would."""
        self.map.get_node(name).value = value

    def report(self, **values):
        for name, value in values.items():
            if self.map.has_node(f"{name}_Reported"):
                number = self.map.get_node(name).get_entry_by_name(value).value if isinstance(value, str) else value
                self[f"{name}_Reported"] = int(number)

    def ticks_at(self, host_s):
        return round((host_s + self.epoch_s) * self.ticks_per_s)

    def configure(self, **settings):
        return Features(self.nodes, CameraSettings("42", **settings))

    def _latch(self):
        self.report(**dict.fromkeys(LATCHED, self.ticks_at(clock.time.monotonic())))

    def _lookup(self, name):
        self.hooks.get(name, lambda: None)()
        node = node_named(self.map, name)
        if isinstance(node, genapi.IEnumeration):
            _give_a_value(node)
        return node

    def _power_up(self):
        for name in ("PixelFormat", "AcquisitionMode", "TriggerSelector", "LineSelector", "GainSelector"):
            self._lookup(name)
        self.nodes.prefer("ExposureTimeBaseAbs", 20.0)


def _give_a_value(enumeration):
    """Zeroed memory may hold none of its entries."""
    if enumeration.get_access_mode() == genapi.EAccessMode.RW:
        with suppress(genapi.GenericException):
            if enumeration.value in enumeration.symbolics:
                return
        enumeration.value = enumeration.symbolics[0]


@cache
def _description(path, lacks, reported):
    text = path.read_text(errors="replace")
    root = ElementTree.fromstring(text[text.index("<RegisterDescription") :])  # some files start with a caption
    namespace = root.tag[1:].partition("}")[0]
    for element in root.iter():
        element.tag = element.tag.rpartition("}")[2]
    by_name = {node.get("Name"): node for node in root.iter() if node.get("Name") and node.tag not in PARTS_OF_A_NODE}
    _assume_what_only_the_camera_knows(root, by_name)
    for name in lacks:
        _remove(name, root, by_name)
    for name in reported:
        if name in by_name and name not in lacks:
            _hold_in_a_plain_number(by_name[name], root)
    root.set("xmlns", namespace)
    return ElementTree.tostring(root, encoding="unicode")


def _assume_what_only_the_camera_knows(root, by_name):
    structs = root.iter("StructReg")
    in_structs = {entry.get("Name"): struct for struct in structs for entry in struct.iter("StructEntry")}

    settings = set()
    features = [pointer.text.strip() for pointer in root.iter("pFeature")]
    while features:
        settings.add(name := features.pop())
        features += [child.text.strip() for child in by_name[name] if child.tag.startswith("pValue")]

    @cache
    def is_reported(name):
        node = by_name[name]
        if node.tag in REGISTERS or name in in_structs:
            access = node.findtext("AccessMode") or in_structs.get(name, node).findtext("AccessMode")
            return access != "RW" or name not in settings
        pointers = [child for child in node if child.tag.startswith("p") and child.tag not in NO_PART_OF_THE_VALUE]
        return any(is_reported(child.text.strip()) for child in pointers if not child.tag.startswith("pIs"))

    by_name["One"] = ElementTree.SubElement(root, "Integer", Name="One")
    ElementTree.SubElement(by_name["One"], "Value").text = "1"
    for node in root.iter():
        for child in list(node):
            if (node.tag, child.tag) == ("Converter", "pVariable") and is_reported(child.text.strip()):
                child.text = "One"  # a factor, such as a time base
            elif child.tag in ("pIsImplemented", "pIsAvailable") and is_reported(child.text.strip()):
                node.remove(child)
            elif child.tag in WIDE and is_reported(child.text.strip()):
                if (node.tag, child.tag) == ("Float", "pInc"):
                    node.remove(child)
                else:
                    child.tag, child.text = WIDE[child.tag]


def _remove(name, root, by_name):
    node_name, _, entry = name.partition(".")
    node = by_name[node_name]
    if entry:
        node.remove(node.find(f"EnumEntry[@Name='{entry}']"))
        return
    for element in root.iter():  # other nodes may refer to it, so it stays under a name that no driver knows
        if (element.text or "").strip() == name and element.tag.startswith("p"):
            element.text = f"{name}_Absent"
    node.set("Name", f"{name}_Absent")


def _hold_in_a_plain_number(node, root):
    name = f"{node.get('Name')}_Reported"
    ElementTree.SubElement(ElementTree.SubElement(root, "Integer", Name=name), "Value").text = "0"
    if node.tag in REGISTERS:
        attributes = dict(node.attrib)
        node.clear()
        node.tag, node.attrib = "Integer", attributes
        ElementTree.SubElement(node, "pValue")
    value = next(child for child in node if child.tag in ("pValue", "Value"))
    value.tag, value.text = "pValue", name
