"""Train the nine networks of the AE-YOLO paper at one budget, and make its tables and curves.

Stop it at any time. The same command goes on, and trains only what the records lack.
Only a recipe's own budget on RSOD goes into the docs. Other results stay in the --runs folder.
"""

import tempfile
from pathlib import Path

from benchmarks.aeyolo.page import PAGE, rewrite_section
from benchmarks.aeyolo.records import RECORDS, add_record, read_records
from benchmarks.aeyolo.runs import RUNS, run_folder, trained_and_scored, trial_of
from benchmarks.aeyolo.tables import tables, write_curves
from benchmarks.harness import option_parser
from overflight.errors import OverflightError
from overflight.training.aeyolo.recipes import RECIPES
from overflight.training.aeyolo.variants import VARIANTS
from overflight.training.recipe import Budget
from overflight.training.run import Order

MAIN_STEPS = ("yolov4-tiny", "ae-yolo", "yolov4-tiny-lcbam", "yolov4-tiny-lcbam-bifpn")
NOISE_VARIANT, NOISE_SEEDS = "ae-yolo", (1, 2)


def plan(variants: list[str] | None, seeds: list[int] | None) -> list[tuple[str, int]]:
    """Variants and seeds, those that say most first."""
    if variants or seeds:
        return [(variant, seed) for seed in seeds or [0] for variant in variants or VARIANTS]
    first = [*((variant, 0) for variant in MAIN_STEPS), *((NOISE_VARIANT, seed) for seed in NOISE_SEEDS)]
    return list(dict.fromkeys([*first, *((variant, 0) for variant in VARIANTS)]))


def main() -> None:
    parser = option_parser(__doc__)
    parser.add_argument("--sets", type=Path, nargs="+", metavar="FOLDER", help="in place of RSOD")
    parser.add_argument("--recipe", choices=("brief", "paper"), default="brief")
    budgets = parser.add_mutually_exclusive_group()
    budgets.add_argument("--steps", type=int, help=f"brief has {RECIPES['brief'].budget.amount:g}")
    budgets.add_argument("--epochs", type=int, help=f"paper has {RECIPES['paper'].budget.amount:g}")
    parser.add_argument("--variants", nargs="+", choices=VARIANTS, metavar="NAME", help=", ".join(VARIANTS))
    parser.add_argument("--seeds", nargs="+", type=int, help=f"default: 0, and two more for {NOISE_VARIANT}")
    parser.add_argument("--device", default="cpu")
    parser.add_argument("--threads", type=int)
    parser.add_argument("--runs", type=Path, default=RUNS, help="for checkpoints and other results")
    parser.add_argument("--tables-only", action="store_true", help="train nothing")
    options = parser.parse_args()

    with tempfile.TemporaryDirectory() as scratch:
        if options.quick:
            options.steps, options.epochs, options.variants, options.seeds = 1, None, ["ae-yolo"], [0]
            options.runs = Path(scratch)
        budget = Budget(options.epochs, "epochs") if options.epochs else None
        budget = Budget(options.steps, "steps") if options.steps else budget
        sets = options.sets or [options.data / "planes" / "rsod"]
        trial = trial_of(sets, options.recipe, budget)
        is_the_record = not (options.sets or budget)
        records_file = RECORDS if is_the_record else options.runs / RECORDS.name
        for variant, seed in [] if options.tables_only else plan(options.variants, options.seeds):
            if (trial, variant, seed) in {(r.trial, r.variant, r.seed) for r in read_records(records_file)}:
                continue
            order = Order(
                sets,
                run_folder(options.runs, trial, variant, seed),
                variant,
                options.recipe,
                budget=budget,
                seed=seed,
                threads=options.threads,
                device=options.device,
            )
            record = trained_and_scored(order, trial, 2 if options.quick else None)
            add_record(records_file, record)
            print(f"{variant}, seed {seed}: AP50 {record.ap50:.1f}", flush=True)

        records = read_records(records_file)
        print(tables(records))
        if is_the_record:
            rewrite_section("ablation", tables(records))
        if of_trial := [record for record in records if record.trial == trial]:
            write_curves((PAGE.parent if is_the_record else options.runs) / "figures", of_trial)


if __name__ == "__main__":
    try:
        main()
    except OverflightError as error:
        raise SystemExit(f"error: {error}") from None
