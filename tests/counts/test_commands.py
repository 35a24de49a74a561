import numpy as np

from w2vjax.counts import Cooccurrences


def test_cooccur_reads_several_files(cli, data, tmp_path):
    lines = (data / "corpus.txt").read_bytes().splitlines(keepends=True)
    (tmp_path / "a.txt").write_bytes(b"".join(lines[:2]))
    (tmp_path / "b.txt").write_bytes(b"".join(lines[2:]))
    options = "--corpus=a.txt --corpus=b.txt --output=out --min_count=2 --window=4 --workers=2"
    result = cli("cooccur", *options.split(), cwd=tmp_path)
    assert result.returncode == 0, result.stderr
    ours, theirs = Cooccurrences.load(tmp_path / "out"), Cooccurrences.load(data / "stanford")
    np.testing.assert_allclose(ours.to_scipy().toarray(), theirs.to_scipy().toarray())
    assert (ours.settings["window"], ours.settings["min_count"]) == (4, 2)


def test_cooccur_checks_the_output_before_the_corpus(cli, tmp_path):
    (tmp_path / "thesis.tex").touch()
    result = cli("cooccur", "--corpus=missing.txt", f"--output={tmp_path}")
    assert result.returncode == 1
    assert "already holds thesis.tex" in result.stderr
    assert (tmp_path / "thesis.tex").exists()


def test_explain_matches_vectors_by_word(cli, data, tmp_path):
    vectors = tmp_path / "vectors.txt"
    vectors.write_text("3 2\nsteam -1 0\nunseen -1 0\npear 1 0\n")
    options = ["--contexts=the,fruit", f"--vectors={vectors}"]
    result = cli("explain", data / "version-1", "pear", "tree", *options)
    assert result.stdout.split()[:4] == ["k", "the", "fruit", "P(k|pear)"], result.stderr
    assert "Its partners are 'steam'." in result.stdout
    assert "'tree' has no partner" in result.stdout
