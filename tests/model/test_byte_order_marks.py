import re
from pathlib import Path

import pytest

import mspp_dagster
from mspp_dagster.model.byte_order_marks import TextEncoding, marked_encoding

TEXT = "région;värde\n"


@pytest.mark.parametrize("encoding", ["utf-8", "utf-16-le", "utf-16-be", "utf-32-le", "utf-32-be"])
def test_a_mark_names_the_codec_that_reads_the_text_without_it(encoding):
    content = f"\ufeff{TEXT}".encode(encoding)
    assert content.decode(marked_encoding(content[:4])) == TEXT
    assert marked_encoding(TEXT.encode(encoding)[:4]) is None


@pytest.mark.parametrize("encoding", ["utf-8", "utf-16-le", "utf-16-be"])
def test_an_edited_text_is_saved_with_the_mark_that_it_had(encoding):
    content = f"\ufeff{TEXT}".encode(encoding)
    found = TextEncoding.of(content)
    assert (found.decode(content), found.encode(TEXT)) == (TEXT, content)


def test_one_module_knows_the_marks():
    mark = re.compile(r"codecs\.BOM|\\xef\\xbb|\\xff\\xfe|utf.8.sig")
    sources = Path(mspp_dagster.__file__).parent.rglob("*.py")
    assert [path.name for path in sources if mark.search(path.read_text("utf-8"))] == ["byte_order_marks.py"]
