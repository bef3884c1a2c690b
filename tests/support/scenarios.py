"""Scenario files from short descriptions."""

from datetime import UTC, datetime, timedelta

import yaml


def scenario_data(*commits, name="example", **keys):
    """Each commit maps paths to content, to None for a deletion, or to an entry's other keys."""

    def entry(path, value):
        if value is None:
            return {"path": path, "delete": True}
        return {"path": path, **(value if isinstance(value, dict) else {"content": value})}

    return {
        "name": name,
        **keys,
        "files": [{"path": path} for path in dict.fromkeys(path for files in commits for path in files)],
        "commits": [
            {
                "message": f"Make change number {number}",
                "author_date": (datetime(2026, 2, 1, tzinfo=UTC) + timedelta(hours=number)).isoformat(),
                "files": [entry(*edit) for edit in files.items()],
            }
            for number, files in enumerate(commits, 1)
        ],
    }


def write_scenario(folder, *commits, **keys):
    data = scenario_data(*commits or [{"a.txt": "one\n"}, {"a.txt": "two\n"}], **keys)
    path = folder / f"{data['name']}.yaml"
    path.write_text(yaml.dump(data, Dumper=yaml.CSafeDumper, sort_keys=False))
    return path
