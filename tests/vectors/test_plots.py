import numpy as np
import pytest

from w2vjax.errors import InputError
from w2vjax.plots import plot_losses, plot_words
from w2vjax.vectors import Vectors


def test_neighbours_are_drawn_nearest_to_their_word():
    noise = np.random.default_rng(0).normal(size=(12, 20)) / 10
    groups = Vectors(range(12), np.eye(20)[np.arange(12) % 3] + noise)
    labels = plot_words(groups, [0, 1, 2], topn=3).axes[0].texts
    places = {int(label.get_text()): np.array(label.xy) for label in labels}
    assert len(places) == 12
    for key, place in places.items():
        assert min(range(3), key=lambda word: np.linalg.norm(places[word] - place)) == key % 3


def test_markup_stays_text(tmp_path):
    words = Vectors([r"$\nonsense{$", "<b>", "a\0b"], np.eye(3))
    plot_words(words, "<b>").save(tmp_path / "plot.svg")
    picture = (tmp_path / "plot.svg").read_text()
    assert r"$\nonsense{$" in picture
    assert "<b>" not in picture


def test_losses_are_drawn_by_epoch():
    figure = plot_losses([3.0, 2.5])
    assert figure.axes[0].lines[0].get_xydata().tolist() == [[1, 3], [2, 2.5]]
    assert figure._repr_png_().startswith(b"\x89PNG")


def test_a_lone_word_can_be_drawn_but_not_a_crowd(vectors, tmp_path):
    figure = plot_words(vectors, "king", topn=0)
    assert np.isfinite(figure.axes[0].texts[0].xy).all()
    with pytest.raises(InputError, match=r"must end in \.png"):
        figure.save(tmp_path / "plot.doc")
    with pytest.raises(InputError, match="1 to 500 words"):
        plot_words(vectors, vectors.index_to_key)


@pytest.mark.filterwarnings("error")
def test_letters_without_a_font_get_one_line(tmp_path, caplog):
    unassigned = Vectors(["\U00050000", "x\U00050001", "y"], np.eye(3))
    plot_words(unassigned, "y").save(tmp_path / "plot.png")
    (message,) = caplog.messages
    assert message.startswith("No installed font")
    assert "\n" not in message
