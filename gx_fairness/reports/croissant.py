"""The Responsible AI fields of Croissant, to merge into a data set's own Croissant file."""

from gx_fairness.reports.checks import Content


def rai_fields(dataset: Content, declarations: list[Content]) -> Content:
    """A field is left out where nothing was measured or declared."""

    def declared(*prefixes: str) -> list[str]:
        return [
            f"{each['title']}: {each['text']}"
            for each in declarations
            if each["text"] and each["key"].startswith(prefixes)
        ]

    checks, repair = dataset["checks"], dataset["repair"]
    measured = [f"{e['title']} ({e['verdict']}): {' '.join(e['findings'])}" for e in checks]
    protected = dict.fromkeys(name for table in dataset["tables"] for name in table["columns"])
    columns = [f"Protected columns: {', '.join(protected)}."] * bool(protected)
    missing = [each for each in dataset["gaps"] if each.startswith(("Rows without", "With a"))]
    fields = {
        "rai:dataBiases": measured + declared("likely_harms"),
        "rai:dataLimitations": dataset["gaps"] + declared("gaps_plan", "assumptions"),
        "rai:dataCollection": " ".join(declared("data_collection", "data_selection")),
        "rai:dataCollectionMissingData": " ".join(missing),
        "rai:dataPreprocessingProtocol": declared("data_preparation") + dataset["preparation"],
        "rai:dataManipulationProtocol": " ".join(repair["findings"]) if repair else "",
        "rai:personalSensitiveInformation": columns + declared("uses_special", "special_"),
        "rai:dataUseCases": declared("intended_purpose", "setting"),
    }
    return {
        "@context": {
            "@vocab": "https://schema.org/",
            "dct": "http://purl.org/dc/terms/",
            "rai": "http://mlcommons.org/croissant/RAI/",
        },
        "@type": "Dataset",
        "name": dataset["name"],
        "dct:conformsTo": "http://mlcommons.org/croissant/RAI/1.0",
        **{key: value for key, value in fields.items() if value},
    }
