"""The whole `hfcn cohort` command, on imitation ADNI downloads of growing size."""

from pathlib import Path

from benchmarks.timing import command_cost
from tests.imitations import adni_image, adnimerge_rows, write_csv

_HISTORY = {0: "MCI", 6: "MCI", 12: "MCI", 24: "MCI", 36: "Dementia", 48: "Dementia", 60: "Dementia"}
_OTHER_COLUMNS = {f"MEASURE{number}": 123.45 for number in range(105)}  # ADNIMERGE has about 115.


def report(scratch: Path) -> None:
    print("\nhfcn cohort: 7 visits in each of ADNIMERGE and DXSUM, and 3 images, for each person", flush=True)
    for people in (2000, 20_000):
        folder, rids = scratch / str(people), range(1, people + 1)
        for rid in rids:
            for number, (month, description) in enumerate([(-0.7, "MT1__N3m"), (-0.7, "MPRAGE"), (12, "MPRAGE")]):
                adni_image(folder, rid, month, description, image=3 * rid + number)
        merged = [row for rid in rids for row in adnimerge_rows(rid, _HISTORY, **_OTHER_COLUMNS)]
        write_csv(folder / "ADNIMERGE.csv", merged)
        visits = [
            {name: row[name] for name in ("RID", "VISCODE", "EXAMDATE")} | {"DIAGNOSIS": row["DX"]} for row in merged
        ]
        write_csv(folder / "DXSUM.csv", visits)
        print(f"  {people} people: {command_cost('cohort', folder, '--study', folder / 'study')}", flush=True)
