"""Scripts without spaces and markup are refused, unless a setting says to read them."""

import pytest

from w2vjax import InputError

# A sentence in each, with spaces put between its words.
SEGMENTED = {
    "Chinese": "我 的 朋友 喜欢 看 电影",
    "Japanese": "私 は 毎朝 コーヒー を 飲み ます",
    "Thai": "แมว ของ ฉัน ชอบ นอน บน เก้าอี้",
    "Lao": "ແມວ ຂອງ ເຮົາ ມັກ ນອນ ເທິງ ຕັ່ງ",
    "Khmer": "ឆ្មា របស់ យើង ដេក នៅ លើ កៅអី",
    "Burmese": "ကြောင် က ကုလားထိုင် ပေါ် မှာ အိပ် နေ တယ်",
    "Tibetan": "ང་ བོད་སྐད་ སློབ་སྦྱོང་ བྱེད་ ཀྱི་ ཡོད",
    "Javanese": "ꦲꦏꦸ ꦩꦔꦤ꧀ ꦱꦼꦒ ꦲꦶꦁ ꦥꦱꦂ",
    "Balinese": "ᬢᬶᬬᬂ ᬦᬸᬦᬲ᭄ ᬦᬲᬶ ᬭᬶᬂ ᬧᬲᬃ",
    "Yi": "ꆈꌠ ꁱꂷ ꉢ ꌦ ꐥ ꀐ ꑌ",
}


@pytest.mark.parametrize("language", SEGMENTED)
def test_unsegmented_text_is_refused_unless_a_tokenizer_is_named(read, write, caplog, language):
    text = SEGMENTED[language].replace(" ", "")
    for source in ([f"{text} {text}"], write("a.txt", text), {"id": [1], "note": [text]}):
        with pytest.raises(InputError, match=r"no spaces.*--tokenizer=jieba.*whitespace"):
            read(source)
    assert read([f"{text} a"], tokenizer="whitespace") == [[text, "a"]]
    assert read([f"{text} a"], tokenizer="words")[0][-1] == "a"
    assert caplog.text.count("no spaces") == 2


@pytest.mark.parametrize("space", [" ", "\u200b", "|"])
@pytest.mark.parametrize("language", SEGMENTED)
def test_segmented_text_is_read(read, caplog, language, space):
    text = SEGMENTED[language]
    assert read([text.replace(" ", space)]) == [text.replace("་", " ").split()]
    assert not caplog.text


@pytest.mark.parametrize("language", SEGMENTED)
def test_jieba_warns_of_other_languages(read, caplog, language):
    read([SEGMENTED[language].replace(" ", "") + " a"], tokenizer="jieba")
    assert ("no spaces" in caplog.text) == (language != "Chinese")


@pytest.mark.parametrize(
    "text",
    [
        "국립중앙박물관에서는 특별전시회가 열렸습니다",
        "ｉｎｔｅｒｎａｔｉｏｎａｌ ｃｏｎｆｅｒｅｎｃｅ",
        "தமிழ்நாட்டிலிருந்து வந்திருக்கிறார்கள்",
        "我 喜欢 中华人民共和国 的 首都",
        "ประเทศไทย มี มหาวิทยาลัย หลาย แห่ง ใน กรุงเทพมหานคร",
        "the sign at the gate said 请勿在此处停车 in large red letters",
    ],
)
def test_long_words_and_quotations_are_read(read, text):
    assert read([text]) == [text.split()]


@pytest.mark.parametrize("reading", [{"tokenizer": "words"}, {"corpus_format": "text"}])
def test_markup_is_read_on_request(read, write, caplog, reading):
    assert read(write("a.html", "<html>Some text"), **reading) == [["html", "some", "text"]]
    assert "is markup" in caplog.text


def test_a_named_column_of_markup_is_read(read):
    assert read([{"page": "<html>Hi"}], text_column="page") == [["html", "hi"]]
