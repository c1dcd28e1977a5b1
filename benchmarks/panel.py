"""Predict held-out rows of real tables and spectra: ridge's prior, the capped one, RidgeCV and PLS.

python -m benchmarks.panel [accuracy] [alarms] [--data FOLDER] [--folds 5] [--repeats 1]

Every method is fitted anew in each fold, with its standardisation and its tuning. Files that are
absent from the folder are skipped. The spectra are those of the R packages pls (gasoline, yarn) and
modeldata (Tecator's meats), and of chemotools on PyPI, as CSV with the responses first.
"""

import math
from pathlib import Path

import numpy as np
import pandas as pd
from scipy import stats
from sklearn.cross_decomposition import PLSRegression
from sklearn.linear_model import RidgeCV
from sklearn.model_selection import KFold, RepeatedKFold
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

import conjreg as cr
from benchmarks.timing import DATA, parser_of_parts, print_table
from validation.plink import unpacked

PRIORS = {"default": cr.Shrinkage(), "capped": cr.Shrinkage(capped=True)}
PENALTIES = np.logspace(-8, 6, 57)  # smooth spectra need far less than RidgeCV's own least, 0.1
MOST_COMPONENTS, INNER_FOLDS = 20, 5
FEW_ROWS = 40
ALARM = "suits these data badly"

# Each file, the positions of its responses, and that of the first predictor. The rest follow it.
TABLES = {
    "diabetes.csv": (range(1), 1),
    "eyedata.csv.gz": (range(1), 1),
    "riboflavin.csv.gz": (range(1), 1),
    "radiata_pine.csv": (range(1), 1),
    "selection/uscrime_log.csv": (range(1), 1),
    "wheat.csv.gz": (range(4), 4),
    "nutrimouse.csv": (range(2, 23), 23),
    "spectra/gasoline.csv.gz": (range(1), 1),
    "spectra/yarn.csv.gz": (range(1), 1),
    "spectra/tecator.csv.gz": (range(3), 3),
    "spectra/fermentation.csv.gz": (range(1), 1),
}


def real_responses(folder):
    """Each response's name, X and y. A repeated row would be on both sides of a fold."""
    for file, (responses, first) in TABLES.items():
        if (folder / file).exists():
            table = pd.read_csv(folder / file).drop_duplicates()
            X = table.iloc[:, first:].to_numpy(float)
            for name in table.columns[responses]:
                yield f"{Path(file).name.split('.')[0]} {name}", X, table[name].to_numpy(float)
    if (file := folder / "mixed/sleepstudy.csv").exists():
        table = pd.read_csv(file)
        X = pd.get_dummies(table[["Days", "Subject"]], columns=["Subject"]).to_numpy(float)
        yield "sleepstudy Reaction", X, table["Reaction"].to_numpy()
    if (file := folder / "selection/mouse_cd8.fam").exists():
        y = np.loadtxt(file, usecols=5)
        yield "mice CD8", unpacked(file.with_suffix(".bed").read_bytes(), len(y)).astype(float), y


def simulated_spectra(rows=240, channels=100, waves=20):
    """The analyte's faint band, under a wavy baseline that dwarfs it."""
    rng, x = np.random.default_rng(0), np.linspace(0, 1, channels)
    amount = rng.normal(size=rows)
    baselines = rng.normal(size=(rows, waves)) @ np.cos(np.pi * np.outer(range(waves), x))
    X = baselines + 0.01 * np.outer(amount, np.exp(-(((x - 0.4) / 0.02) ** 2)))
    return X + rng.normal(0, 0.001, X.shape), amount + rng.normal(0, 0.2, rows)


def made_up_responses(folder):
    yield "simulated spectra", *simulated_spectra()
    if (file := folder / "spectra/made_up.csv.gz").exists():
        table = pd.read_csv(file).to_numpy()
        yield "made-up spectra", table[:, 1:], table[:, 0]


def pls_path(X, y, X_new, most):
    """The predictions of PLS, with a column for each number of components. The fits are nested."""
    pls = PLSRegression(most).fit(X, y)
    return y.mean() + y.std(ddof=1) * np.cumsum(pls.transform(X_new) * pls.y_loadings_, axis=1)


def tuned_pls(X, y, X_new):
    most = min(MOST_COMPONENTS, X.shape[1], len(y) // 2)
    squares = np.zeros(most)
    for fitted, held in KFold(INNER_FOLDS, shuffle=True, random_state=0).split(X):
        misses = pls_path(X[fitted], y[fitted], X[held], most) - y[held, None]
        squares += (misses**2).sum(axis=0)
    return pls_path(X, y, X_new, squares.argmin() + 1)[:, -1]


def held_out(X, y, X_new, y_new):
    """A row for each new sample, with each method's squared error, and what the priors add."""
    ridge = make_pipeline(StandardScaler(), RidgeCV(PENALTIES)).fit(X, y)
    columns = {
        "RidgeCV": (ridge.predict(X_new) - y_new) ** 2,
        "PLS": (tuned_pls(X, y, X_new) - y_new) ** 2,
    }
    for name, prior in PRIORS.items():
        predictions = cr.fit(X, y, prior, na=()).predict(X_new)
        columns[name] = (predictions.mean() - y_new) ** 2
        columns[f"{name} covers"] = np.abs(predictions.cdf(y_new) - 0.5) < 0.95 / 2
        columns[f"{name} density"] = predictions.logpdf(y_new)
    return pd.DataFrame(columns)


def scores(X, y, splits):
    means = pd.concat(held_out(X[old], y[old], X[new], y[new]) for old, new in splits).mean()
    return {
        "RMSE of RidgeCV": math.sqrt(means["RidgeCV"]),
        **np.sqrt(means[["PLS", *PRIORS]] / means["RidgeCV"]),
        **means[[f"{name} covers" for name in PRIORS]],
        "gain in log density": means["capped density"] - means["default density"],
    }


def accuracy(options):
    """The other methods' RMSE is a multiple of RidgeCV's."""
    folds = RepeatedKFold(n_splits=options.folds, n_repeats=options.repeats, random_state=0)
    real = {name: scores(X, y, folds.split(X)) for name, X, y in real_responses(options.data)}
    made_up = {}
    for name, X, y in made_up_responses(options.data):
        made_up[name] = scores(X, y, folds.split(X))
        few = [(block, rest) for rest, block in KFold(len(y) // FEW_ROWS).split(X)]
        made_up[f"{name}, {FEW_ROWS} rows"] = scores(X, y, few)

    for results in filter(None, [real, made_up]):
        table = pd.DataFrame(results).T
        ratios, others = table[["PLS", *PRIORS]], table.iloc[:, -3:]
        table.loc["geometric mean"] = ratios.apply(stats.gmean)
        table.loc["worst"] = pd.concat([ratios.max(), others.min()])
        table.loc["mean"] = others.mean()
        cells = table.map("{:.3f}".format, na_action="ignore").fillna("")
        print_table(["response", *table], cells.itertuples())


def one_of_each(folder):
    """The first response of each table."""
    found = {}
    for name, X, y in [*real_responses(folder), *made_up_responses(folder)]:
        found.setdefault(name.split()[0], (X, y))
    return found


def alarms(options):
    """How often a default fit says that its prior suits the data badly, when it is the true one."""
    rng = np.random.default_rng(0)

    def is_alarmed(X):
        Z = stats.zscore(X[:, X.std(axis=0) > 0], ddof=1)
        share = rng.uniform()
        signal = Z @ rng.normal(scale=math.sqrt(share / Z.shape[1]), size=Z.shape[1])
        y = signal + rng.normal(scale=math.sqrt(1 - share), size=len(X))
        return any(ALARM in note for note in cr.fit(X, y, na=()).notes)

    designs = {name: X[:200] for name, (X, _) in one_of_each(options.data).items()}
    counts = {n: sum(is_alarmed(X) for _ in range(options.draws)) for n, X in designs.items()}
    print_table(["columns of", f"alarms in {options.draws:,} draws"], counts.items())


if __name__ == "__main__":
    parser = parser_of_parts(__doc__, [accuracy, alarms])
    parser.add_argument("--data", type=Path, default=DATA)
    parser.add_argument("--folds", type=int, default=5)
    parser.add_argument("--repeats", type=int, default=1)
    parser.add_argument("--draws", type=int, default=50)
    arguments = parser.parse_args()
    for part in arguments.parts:
        part(arguments)
