"""``facecore demo``."""

import click


@click.command()
@click.option("--method", default="elastic", help="The method to set beside the baseline.")
def demo(method: str) -> None:
    """Recognise rendered faces in hard light; needs no data."""
    from facecore import datasets, evaluation
    from facecore.reports.tables import Cell, Table

    people = 30
    faces = datasets.make_faces(people, 12, light=80, shift=3)
    methods = [evaluation.Method(name) for name in dict.fromkeys([method, "eigenfaces"])]
    if methods[0].takes("search"):  # Only rank-1 is shown, so it may search as it does in use.
        methods[0] = evaluation.Method(method, {"search": "cascade"})
    rows: list[list[Cell]] = []
    for result in evaluation.compare(methods, faces, protocol="single-sample"):
        rates = [*result.accuracy_by().values(), result.accuracy]
        milliseconds = 1000 * (result.extract_seconds + result.match_seconds)
        rows.append([result.name, *(100 * rate for rate in rates), milliseconds])
    print(
        f"{people} synthetic people, each enrolled from one rendered image, then recognised in\n"
        f"{len(faces) - people} others, shifted and lit from the side. Percent named rightly:\n"
    )
    print(Table(["method", "light 0-25°", "25-50°", "50-80°", "all", "ms a face"], rows))
    print(
        "\nThese faces are synthetic, and easier than real ones. For real faces:\n"
        "  facecore evaluate orl --train 1         downloads 400 photos of 40 people\n"
        "  facecore enroll my.gallery photos/      your own, with one folder per person"
    )


COMMANDS = (demo,)
