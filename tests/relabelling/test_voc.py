from pathlib import Path

import pytest

import natvocab

BEFORE = """<?xml version="1.0"?>
<annotation verified="yes">
\t<filename>a.jpg</filename>
\t<owner><name>poodle</name></owner>
\t<!-- <object><name>old</name></object> -->
\t<object>
\t\t<part><name>head</name></part>
\t\t<name lang="a>b">woman</name>
\t\t<attributes><attribute><name>rotation</name></attribute></attributes>
\t\t<bndbox><xmin>01.50</xmin></bndbox>
\t</object>
\t<object><name>banana</name></object>
\t<object/>
\t<object><name> <![CDATA[poodle]]> </name><difficult>1</difficult><größe /></object>
</annotation>
"""
AFTER = (
    BEFORE.replace("woman", "Person")
    .replace("\n\t<object><name>banana</name></object>\n\t<object/>", "")
    .replace(" <![CDATA[poodle]]> ", "Dog")
)
EMPTY = "<annotation><filename>b.jpg</filename></annotation>"


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_only_the_objects_own_names_change(run, encoding):
    Path("a.xml").write_bytes(BEFORE.encode(encoding))

    output = run("relabel a.xml --classes classes.txt --out new.xml")

    assert Path("new.xml").read_bytes() == AFTER.encode(encoding)
    assert "No class: 2 annotations" in output


def test_a_folder_keeps_its_layout_and_its_empty_images(run):
    Path("voc/day 2").mkdir(parents=True)
    Path("voc/a.xml").write_text(BEFORE)
    Path("voc/day 2/b.XML").write_text(EMPTY)
    Path("voc/._a.xml").write_bytes(b"\0\5")

    run("relabel voc --classes classes.txt --out new")

    assert Path("new/a.xml").read_text() == AFTER
    assert Path("new/day 2/b.XML").read_text() == EMPTY
    assert "is the folder to read" in run("relabel voc --classes classes.txt --out voc", 1)
    Path("voc/c.xml").write_text("<annotation>")
    assert "voc/c.xml: the XML is broken" in run("relabel voc --classes classes.txt --out new", 1)


def test_a_class_name_stays_text_in_any_declared_encoding():
    start = '<?xml version="1.0" encoding="ISO-8859-1"?><annotation><folder>é</folder><object><name>'
    Path("a.xml").write_bytes(f"{start}banana</name></object></annotation>".encode("latin-1"))

    natvocab.relabel("a.xml", "new.xml", classes=["dog"], other="<ж & co>")

    assert (
        Path("new.xml").read_text("latin-1")
        == f"{start}&lt;&#1078; &amp; co&gt;</name></object></annotation>"
    )


def test_another_tools_xml_is_told_the_way(run):
    Path("cvat.xml").write_text("<annotations><image/></annotations>")

    assert "build it with the classes" in run("relabel cvat.xml --classes classes.txt --out new.xml", 1)
