"""Write documents as a user's own dataset."""

from dataset_samples import write_lines


def write_dataset(folder, documents):
    """In the format `folder`."""
    folder.mkdir(parents=True, exist_ok=True)
    lines = []
    for document in documents:
        document.picture().save(folder / f"{document.id}.png", compress_level=1)
        names = ("id", "split", "words", "boxes", "segments", "label", "tags", "question", "answers")
        known = {name: value for name in names if (value := getattr(document, name)) is not None}
        lines.append(known | {"image": f"{document.id}.png"})
    write_lines(folder / "documents.jsonl", lines)
    return folder
