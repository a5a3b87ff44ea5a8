"""What a page says, as a reader would take it in."""

from lxml import html


def read(client, address):
    """Its main part. Markup in the tests' data is an image, so there must be none."""
    answer = client.get(address)
    assert answer.status_code == 200, answer.text
    (main,) = html.fromstring(answer.text).xpath("//main")
    assert not main.xpath(".//img")
    return main


def words(element):
    return " ".join(" ".join(element.itertext()).split())


def rows(main, table):
    return [[words(cell) for cell in row] for row in main.xpath(f"{table}//tbody/tr")]
