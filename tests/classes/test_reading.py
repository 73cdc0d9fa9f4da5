import gzip
import json
import socket

import polars as pl
import pytest

import natvocab
from natvocab import InputError, analysis, read_classes
from natvocab.classes.releases import freeze
from tests.clicks import DATA, DOG, objects

CAT, RODENT, DEVICE = "n02121620", "n02330245", "n03793489"
BAT, CLUB = "n02139199", "n02806379"
VOCABULARIES = DATA / "vocabularies"

SKOS = """@prefix skos: <http://www.w3.org/2004/02/skos/core#> . @prefix : <http://example.org/> .
:z a skos:Concept ; skos:prefLabel "Tier"@de, "animal"@en-GB ; skos:narrower :a .
:b a skos:Concept ; skos:prefLabel "dog" ; skos:broader :z ; skos:altLabel "doggo" .
:a a skos:Concept ; skos:prefLabel "cat" .
"""
OWL = """<?xml version="1.0"?>
<!DOCTYPE rdf:RDF [<!ENTITY owl "http://www.w3.org/2002/07/owl#">]>
<rdf:RDF xmlns:rdf="http://www.w3.org/1999/02/22-rdf-syntax-ns#" xmlns:owl="http://www.w3.org/2002/07/owl#"
         xmlns:rdfs="http://www.w3.org/2000/01/rdf-schema#">
  <owl:Class rdf:about="#animal"><rdfs:subClassOf rdf:resource="&owl;Thing"/></owl:Class>
  <owl:Class rdf:about="#C1"><rdfs:label>dog</rdfs:label>
    <rdfs:subClassOf><owl:Restriction/></rdfs:subClassOf>
    <rdfs:subClassOf rdf:resource="#animal"/></owl:Class>
  <owl:Class rdf:about="#cat"><rdfs:subClassOf rdf:resource="#animal"/></owl:Class>
</rdf:RDF>
"""
TREES = {
    "tree.csv": "name,parent\nanimal,\ndog,animal\ncat,animal\n",
    "saved.csv": "\ufeffOur classes;;\r\n;;\r\nName;Parent;Note\r\n"
    "animal;;\r\n dog ;Animal;x\r\n;;\r\ncat;animal\r\n",
    "ids.tsv": "id\tlabel\tparent_id\nA\tanimal\t\nB\tdog\tA\nC\tcat\tA\n",
    "tree.jsonl": '{"name":"animal"}\n{"name":"dog","parent":"animal"}\n{"name":"cat","parent":"animal"}\n',
    "skos.ttl": SKOS,
    "skos.jsonld": json.dumps(
        {
            "@context": {"@vocab": "http://www.w3.org/2004/02/skos/core#"},
            "@graph": [
                {"@id": "urn:x:0", "@type": "Concept", "prefLabel": "animal"},
                *({"@id": f"urn:x:{name}", "broader": {"@id": "urn:x:0"}} for name in ("dog", "cat")),
            ],
        }
    ),
    "tree.owl": OWL,
    "tree.json": json.dumps(
        {
            "LabelName": "/m/0bl9f",
            "Subcategory": [
                {"LabelName": "/m/1", "Subcategory": [{"LabelName": "/m/2"}, {"LabelName": "/m/3"}]}
            ],
        }
    ),
}


@pytest.fixture
def file(tmp_path):
    (tmp_path / "class-descriptions.csv").write_text("/m/3,cat\n/m/2,dog\n/m/1,animal\n")

    def written(name, content):
        (tmp_path / name).write_bytes(content.encode() if isinstance(content, str) else content)
        return tmp_path / name

    return written


def rows(source, *columns):
    return read_classes(source).rows.select(columns).rows()


@pytest.mark.parametrize("name", TREES)
def test_a_hierarchy_is_the_same_list_in_every_format(file, name):
    assert rows(file(name, TREES[name]), "number", "name", "parent") == [
        (1, "animal", None), (2, "dog", "animal"), (3, "cat", "animal")
    ]  # fmt: skip


@pytest.mark.parametrize("name", TREES)
@pytest.mark.slow
def test_an_ontology_and_a_comparison_take_the_same_files(file, name):
    path = file(name, TREES[name].replace("cat", "zorblat").replace("Subzorblat", "Subcat"))
    file("class-descriptions.csv", "/m/3,zorblat\n/m/2,dog\n/m/1,animal\n")

    result = natvocab.build(objects(["poodle"], ["dog"], ["zorblat"], ["animal"]), ontology=path)

    names = dict(result.vocabulary["entity", "name"].rows())
    assert {name: names.get(parent) for name, parent in result.vocabulary["name", "parent"].rows()} == {
        "animal": None, "dog": "animal", "poodle": "dog", "zorblat": "animal"
    }  # fmt: skip
    assert analysis.compare(result, against=path)["classes", "coverage"].rows() == [(3, 1.0)]


COCO = {
    "info": {"created_time": 0},
    "images": [],
    "categories": [{"id": 7, "name": "Stop_Sign"}, {"id": 2, "name": "no"}],
}


@pytest.mark.parametrize(
    ("name", "content", "numbers"),
    [
        ("names.txt", "# ours\nStop_Sign\n\nno", [1, 2]),
        ("names.txt", "Stop_Sign\r\nno\r\n".encode("utf-16"), [1, 2]),
        ("names.csv", 'Our classes\nName\n"Stop_Sign",\nno,\n', [1, 2]),
        ("names.csv", "Classes\nStop_Sign\nno\n```\n", [1, 2]),
        ("summed.csv", "name,objects\nStop_Sign,2\nno,1\nTotal,3\n", [1, 2]),
        ("numbered.csv", "7,Stop_Sign\n2,no\n", [7, 2]),
        ("numbered.csv", "id,name\n7,Stop_Sign\n2,no\n", [7, 2]),
        ("coco.json", json.dumps(COCO), [7, 2]),
        ("coco.json.gz", gzip.compress(json.dumps(COCO).encode(), mtime=0), [7, 2]),
        ("data.yaml", "path: .\nnc: 2\nnames: [Stop_Sign, no]\n", [0, 1]),
        ("data.yml", "names:\n  5: Stop_Sign\n  0: no\ndownload: |\n  import os\n", [5, 0]),
    ],
)
def test_names_order_and_numbers_are_the_users(file, name, content, numbers):
    assert rows(file(name, content), "number", "name") == list(zip(numbers, ["Stop_Sign", "no"], strict=True))


@pytest.mark.parametrize(
    ("name", "content"),
    [("a.txt", "dog\nlabel, tag\n"), ("a.csv", "name,\ndog,\nlabel,\n"), ("a.csv", "0,dog\n1,label\n")],
)
def test_a_class_called_label_is_no_header(file, name, content):
    assert [name[:5] for (name,) in rows(file(name, content), "name")] == ["dog", "label"]


def test_python_gives_names_or_a_frame():
    for source in (["dog", "cat"], pl.Series(["dog", "cat"]), pl.DataFrame({"name": ["dog", "cat"]})):
        assert rows(source, "number", "name") == [(1, "dog"), (2, "cat")]
    with pytest.raises(InputError, match="cannot be made of"):
        read_classes([1, 2])


def test_a_repeated_line_does_not_shift_the_numbers_after_it(file):
    assert rows(file("names.txt", "dog\nDog\ncat\n"), "number", "name") == [(1, "dog"), (3, "cat")]


def test_natvocabs_own_files_come_back_with_namesakes_apart(tmp_path):
    marks = objects(["bat"], ["bat"], ["animal"]).with_columns(id=pl.Series(list("abc")))
    result = natvocab.build(marks, overrides=pl.DataFrame({"id": ["a", "b"], "entity": [BAT, CLUB]}))
    result.write(tmp_path, sizes=[3])
    natvocab.convert(result, "skos", tmp_path)
    (tmp_path / "v1.json").write_bytes(freeze(result.vocabulary, "v1").as_json())

    for name in ("vocabulary-3.csv", "vocabulary.ttl", "v1.json"):
        assert rows(tmp_path / name, "name", "entity", "parent") == [
            ("animal", "n00015388", None),
            (f"bat ({BAT})", BAT, "animal"),
            (f"bat ({CLUB})", CLUB, None),
        ]
        assert natvocab.load_ontology(tmp_path / name).custom["entity"].to_list() == ["n00015388", BAT, CLUB]


DRAFT = f"""name,entity,parent,objects,points
animal,n00015388,,9,9
dog,{DOG},animal,8,8
poodle,n02113335,dog,7,7
cat,{CAT},animal,6,6
"""


@pytest.mark.parametrize(
    ("old", "new", "expected"),
    [
        ("dog,n", "hound,n", {"animal": None, "hound": "animal", "poodle": "hound", "cat": "animal"}),
        (f"dog,{DOG},animal,8,8\n", "", {"animal": None, "poodle": "animal", "cat": "animal"}),
        ("animal,n00015388,,9,9\n", "", {"dog": None, "poodle": "dog", "cat": None}),
        ("cat,n", "Dog,n", {"animal": None, "dog": "animal", "poodle": "dog"}),
        ("poodle,n", "dog,n", {"animal": None, "dog": "animal", "cat": "animal"}),
        ("poodle,n", "animal,n", {"animal": None, "dog": "animal", "cat": "animal"}),
        (
            "6,6\n",
            "6,6\nzebra\n",
            {"animal": None, "dog": "animal", "poodle": "dog", "cat": "animal", "zebra": None},
        ),
    ],
    ids=["rename", "drop", "drop-root", "merge", "merge-up", "merge-across-a-level", "add"],
)
def test_an_edit_of_a_draft_keeps_the_tree_whole(file, old, new, expected):
    classes = read_classes(file("draft.csv", DRAFT.replace(old, new))).classes

    assert classes["name", "parent"].rows() == list(expected.items())
    assert classes["number"].to_list() == list(range(1, len(expected) + 1))


def test_edits_decide_where_points_go(file):
    edited = (
        DRAFT.replace("cat,n", "pet,n").replace("dog,n", "pet,n").replace("poodle,n02113335,dog,7,7", "zebra")
    )
    marks = objects(["poodle"], ["cat"], ["zebra"], ["horse"])

    result = natvocab.build(marks, classes=file("draft.csv", edited))

    assert dict(result.points["text", "cast_name"].rows()) == {
        "poodle": "pet", "cat": "pet", "zebra": "zebra", "horse": "animal"
    }  # fmt: skip


@pytest.mark.parametrize(
    "content",
    [
        f"name,entity\npet,{DOG}\npet,{CAT}\n",
        f"name,entity\nmouse,{RODENT} {DEVICE}\n",
        f"name,entity,objects\nmouse,{RODENT},3\nmouse,{DEVICE},2\n",
    ],
)
def test_rows_merge_where_a_person_meant_them_to(file, content):
    classes = read_classes(file("list.csv", content))

    assert (len(classes), len(classes.rows)) == (1, 2)


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        (
            "a.csv",
            f"name,entity\nmouse,{RODENT}\nmouse,{DEVICE}\n",
            "row 3: 'mouse' is also in row 2.*\n.*one cell",
        ),
        (
            "a.csv",
            "name,parent\nbat,animal\nbat,sport\n",
            "row 3: .*parents 'animal' and 'sport'.*\n.*another name",
        ),
        ("a.yaml", "names:\n- crane\n- dog\n- crane\n", "line 4: .*line 2.*numbers 0 and 2"),
        ("a.csv", "name,parent\na,b\nb,c\nc,a\n", "row 4: the parents form a cycle, c -> a -> b -> c.\nGive"),
        ("a.csv", "name,parent\na,a\n", "row 2: the parents form a cycle, a -> a.\n"),
        ("a.ttl", SKOS + ":z skos:broader :b .", "example.org/b>: the parents form a cycle"),
        ("a.csv", "name,parent\ndog,\n,animal\n", "row 3: the class has no name"),
        ("a.csv", "name,number\na,1\nb,1\n", "row 3: 'b' has the number 1, as 'a' in row 2"),
        ("a.csv", "name,number\na,-1\n", "row 2: the number is '-1'"),
        ("a.csv", "name,entity\ndog,n99\n", "row 2: 'n99' is not an entity's id"),
        ("a.csv", "name,parent\na,b,c\n", "row 2: the header has 2 cells"),
        ("a.csv", "thing,kind\ndog,animal\n", "no column is headed `name`"),
        ("a.csv", "name,parent\n" + "".join(f"c{n},c{n + 1}\n" for n in range(200)), "over 100 levels deep"),
        ("a.csv", 'name\n"two\nlines"\n', "row 2: a quote is not closed"),
        ("a.csv", "name,parent\nd\x1bog,\n", "row 2: .* has a control character"),
        ("a.txt", "\n", "lists no classes"),
        ("a.txt", "".join(f"c{n}\n" for n in range(100_001)), "over the limit of 100,000"),
        ("a.json", '{"categories": [{"id": 1}]}', "category 1: there is no name"),
        ("a.json", '{\n"categories": [}', "line 2: the JSON is broken"),
        ("a.json", "[" * 100_000, "the JSON is broken"),
        ("a.json", '{"LabelName": "/m/9"}', "names /m/9.\nPut Open Images' class descriptions"),
        ("a.yaml", "nc: 2\n", "no list of `names`"),
        ("a.yaml", "names: [a\nb: c", "line 2: the YAML is broken"),
        ("a.yaml", "names: " + "[" * 2_000, "nested too deeply"),
        ("a.yaml", "a: &a [x, x]\nnames: [*a, *a]", "line 1: this is not a name"),
        ("a.ttl", SKOS + ":x :y", "line 5: the Turtle cannot be read"),
        ("a.owl", OWL.replace("]>", '<!ENTITY more "&owl;&owl;">]>'), "entities that are not plain text"),
        ("a.ttl", SKOS + ":a :b " + "<<( :a :b " * 1_000, "nested over 500 levels"),
        ("a.jsonld", '{"@id": "a:b", "x:y":' * 1_000, "nested over 500 levels"),
        ("a.xml", "<annotations/>", "XML is not RDF"),
    ],
    ids=lambda value: value[:24],
)
def test_a_bad_list_is_refused_with_its_row_and_the_fix(file, name, content, message):
    with pytest.raises(InputError, match=message):
        read_classes(file(name, content), natvocab.load_ontology())


def test_nothing_that_a_file_refers_to_is_fetched(file):
    with socket.create_server(("127.0.0.1", 0)) as server:
        url = f"http://127.0.0.1:{server.getsockname()[1]}/more"
        assert (
            len(read_classes(file("a.ttl", f"{SKOS}:z <http://www.w3.org/2002/07/owl#imports> <{url}> .")))
            == 3
        )
        for name, content in (
            ("a.jsonld", json.dumps({"@context": url, "@id": "dog", "@type": "Concept"})),
            ("a.owl", OWL.replace("]>", f'<!ENTITY more SYSTEM "{url}">]>')),
        ):
            with pytest.raises(InputError):
                read_classes(file(name, content))
        server.setblocking(False)
        with pytest.raises(BlockingIOError):
            server.accept()


@pytest.mark.skipif(not VOCABULARIES.exists(), reason="needs the shared data")
def test_open_images_hierarchy_has_the_classes_and_parents_of_its_table():
    tree = dict(rows(VOCABULARIES / "open-images-hierarchy.json", "name", "parent"))
    table = dict(rows(VOCABULARIES / "open-images.csv", "name", "parent"))

    assert tree.keys() == table.keys() and len(tree) == 601
    assert tree["Red panda"] == table["Red panda"] == "Carnivore"
    assert set(table.values()) - {None} <= table.keys()
