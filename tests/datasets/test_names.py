from datasets.importing import create_dataset


def test_a_name_that_is_taken_is_numbered(project):
    names = [create_dataset(project=project, name="CRD", masking="off", actor=None).name for _ in range(3)]
    assert names == ["CRD", "CRD (2)", "CRD (3)"]
