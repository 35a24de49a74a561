from w2vjax.morphology import inflected, stems_and_endings

INFLECTED = {
    "walked": ("walk", "ed"),
    "went": ("go", "ed"),
    "gone": ("go", "en"),
    "goes": ("go", "s"),
    "running": ("run", "ing"),
    "are": ("be", "present"),
    "cities": ("city", "s"),
    "mice": ("mouse", "s"),
    "romans": ("roman", "s"),
    "bigger": ("big", "er"),
    "worst": ("bad", "est"),
    "Walked": ("Walk", "ed"),
}
PLAIN = ["walk", "the", "news", "gas", "paris", "king", "teacher", "quickly", "1960s", "", "梨", 7]


def test_stems_and_endings():
    assert stems_and_endings(INFLECTED) == list(INFLECTED.values())
    assert stems_and_endings(PLAIN) == [None] * len(PLAIN)


def test_inflected_is_a_mask():
    mask = inflected([*INFLECTED, *PLAIN])
    assert mask.dtype == bool
    assert mask.tolist() == [True] * len(INFLECTED) + [False] * len(PLAIN)
