import pytest

from bot.triage.similar import Index

PAIRS = [
    ("CSV export drops the last row", "the final row is missing when exporting csv"),
    ("NullPointerException in InvoiceMailer.sendAll", "invoice mailer hits a null pointer"),
    ("导出报表时应用崩溃", "点击导出报表就崩溃了"),
    ("ログイン画面が真っ白になる", "ログインすると画面が真っ白です"),
    ("결제가 실패합니다", "카드 결제 실패"),
    ("Не загружаются фотографии", "фотография не загружается"),
    ("La contraseña caducó", "contrasena caduco otra vez"),
    ("भुगतान विफल हो गया", "मेरा भुगतान विफल है"),
    ("อัปโหลดไฟล์ไม่ได้", "กดอัปโหลดแล้วค้าง"),
]


@pytest.fixture
def index():
    index = Index()
    for number, (first, _) in enumerate(PAIRS):
        index.add(100 + number, first, "")
    return index


@pytest.mark.parametrize("number", range(len(PAIRS)))
def test_a_report_in_other_words_finds_the_first(index, number):
    assert index.search("", PAIRS[number][1], limit=1) == [100 + number]


def test_nothing_in_common_finds_nothing(index):
    index.add(1, "", "")
    assert index.search("zebra", "quux") == index.search("", "") == Index().search("a", "b") == []


def test_the_newer_of_equals_comes_first_but_a_better_match_outlasts_many_reports():
    index = Index()
    index.add(1, "Export drops the last order", "")
    for number in range(2, 2000):
        index.add(number, f"The page of order {number} is slow", "")
    assert index.search("The last order is dropped from the export", "")[0] == 1
    assert index.search("slow page", "", limit=2) == [1999, 1998]
