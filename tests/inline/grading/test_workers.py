from inline.grading.workers import WAIT_STEP_S, GivingWay, in_parallel


def test_jobs_that_spread_their_own_work_do_not_wait_for_each_other():
    def row(first):
        return list(in_parallel(lambda second: first * second, range(3)))

    assert list(in_parallel(row, range(9))) == [[0, first, 2 * first] for first in range(9)]


def test_a_picture_waits_for_the_grading_between_tiles_but_not_for_ever():
    asked = []

    def is_grading():
        asked.append("grading?")
        return True

    assert list(GivingWay(is_grading, 2.5 * WAIT_STEP_S)(asked.append, ["first", "second"])) == [None, None]
    assert asked == [*3 * ["grading?"], "first", "second"]


def test_work_without_tiles_waits_before_each_call():
    happened, answers = [], [False, True, True, False]

    def is_grading():
        happened.append("grading?")
        return answers.pop(0) if answers else False

    def work(name):
        happened.append(name)

    with GivingWay(is_grading, patience_s=60).between_calls():
        work("first")
        work("second")
    assert happened[:6] == ["grading?", "first", *3 * ["grading?"], "second"]
    happened.clear()
    work("third")
    assert happened == ["third"]
