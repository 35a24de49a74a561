"""Which files a folder or glob gives."""

import pytest

import w2vjax
from w2vjax import InputError
from w2vjax.counts import Cooccurrences

OUTPUTS = {
    "run": ["run.json", "arrays-2.safetensors"],
    "checkpoints": ["w2vjax-checkpoints.json", "7/state"],
    "unfinished run": ["checkpoints/w2vjax-checkpoints.json"],
    "counts": ["counts.json", "values.npy"],
    "stanford": ["vocab.txt", "cooccurrence.bin"],
    "corpus": ["corpus.json", "ids.int32"],
}


@pytest.mark.parametrize("pattern", ["", "/*", "/**", "/**/*.*"])
@pytest.mark.parametrize("kind", OUTPUTS)
def test_saved_output_is_not_text(read, write, tmp_path, caplog, kind, pattern):
    write("a.txt", "real text")
    for name in [*OUTPUTS[kind], "exported.txt"]:
        write(f"old/{name}", "not text")
    assert read(f"{tmp_path}{pattern}") == [["real", "text"]]
    assert "old is w2vjax's output" in caplog.text


def train(folder, **options):
    model = w2vjax.SkipGram(vector_size=4, sample=0)
    return w2vjax.train(folder, model, epochs=1, workers=1, progress=False, **options)


def test_what_is_really_saved_is_not_text(read, write, tmp_path):
    write("a.txt", "real text\n" * 9)
    corpus = w2vjax.Corpus.read(tmp_path)
    corpus.save(tmp_path / "corpus")
    for kind in ("native", "stanford"):
        Cooccurrences.count(corpus, workers=1).save(tmp_path / kind, format=kind)
    train(corpus, output=tmp_path / "run")
    assert read(tmp_path) == [["real", "text"]] * 9


def test_a_run_inside_its_corpus_folder_can_be_repeated(write, tmp_path):
    def split_and_log(text):
        write("out/train.log", "logged words\n" * 9)
        return text.split()

    write("a.txt", "real text\n" * 9)
    options = {"output": tmp_path / "out", "tokenizer": split_and_log}
    runs = [train(tmp_path, overwrite=again, **options) for again in (False, False, True)]
    for run in runs:
        assert list(run.vectors.index_to_key) == ["real", "text"]
        assert (run.vectors.vectors == runs[0].vectors.vectors).all()


def test_a_run_in_the_corpus_folder_itself(read, write, tmp_path):
    for name in [*OUTPUTS["run"], "checkpoints/w2vjax-checkpoints.json"]:
        write(name, "not text")
    with pytest.raises(InputError, match=r"holds no files.*output"):
        read(tmp_path)
    write("a.txt", "real text")
    assert read(tmp_path) == [["real", "text"]]


def test_a_users_file_may_have_the_name_of_a_manifest(read, write, tmp_path):
    write("sport/run.json", '["real text"]')
    assert read(tmp_path) == [["real", "text"]]


def test_the_output_folder_is_skipped_unless_the_corpus_is_in_it(
    read, write, tmp_path, monkeypatch
):
    monkeypatch.chdir(tmp_path)
    write("a.txt", "outer text")
    write("out/deep/b.txt", "inner text")
    (tmp_path / "link").symlink_to("out")
    for source in (".", "**/*.txt", [tmp_path]):
        assert read(source, skip="out") == [["outer", "text"]]
    for source in ("out", "out/deep", "out/*/*.txt", "link/deep/b.txt"):
        assert read(source, skip="out") == [["inner", "text"]]


@pytest.mark.parametrize("folder", ["data [1]", "all*", "what?", "~", "a b (é)", "-"])
def test_odd_characters_in_paths(read, write, tmp_path, monkeypatch, folder):
    monkeypatch.setenv("HOME", str(tmp_path / "[home]"))
    path = write(f"[home]/{folder}/[a] b.txt", "real text")
    write("[home]/data 1/a b.txt", "other text")
    for start in (str(path.parent), f"~/{folder}"):
        for end in ("", "/*.txt", "/[a] b.txt"):
            assert read(start + end) == read([start + end]) == [["real", "text"]]


def test_an_empty_name_is_not_the_working_folder(read):
    with pytest.raises(InputError, match="no such file"):
        read("")
