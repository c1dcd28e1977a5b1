"""Where the answers differ from scikit-learn's, and where not: the tables of docs/coming-from.md.

python -m benchmarks.peers
"""

import numpy as np
from scipy import stats
from sklearn.linear_model import BayesianRidge, RidgeCV
from sklearn.model_selection import KFold
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

import conjreg as cr
from benchmarks.timing import DATA, PENALTIES, has_data, print_table

NAMES = ["conjreg", "RidgeCV", "BayesianRidge"]


def peers(standardised=True):
    models = RidgeCV(alphas=PENALTIES), BayesianRidge()
    return [make_pipeline(StandardScaler(with_std=standardised), model) for model in models]


def held_out(splits):
    """Each model's RMSE, and the coverage of the 95% intervals of those that have them."""
    errors, covered = [], []
    for X, y, X_new, y_new in splits:
        predictive = cr.fit(X, y).predict(X_new)
        ridge, bayes = (model.fit(X, y) for model in peers())
        centre, sd = bayes.predict(X_new, return_std=True)
        means = np.array([predictive.mean(), ridge.predict(X_new), centre])
        errors.append(((means - y_new) ** 2).mean(axis=1))
        ranks = np.array([predictive.cdf(y_new), stats.norm.cdf(y_new, centre, sd)])
        covered.append((np.abs(ranks - 0.5) < 0.475).mean(axis=1))
    rmse = np.sqrt(np.mean(errors, axis=0))
    return [*(f"{each:.3g}" for each in rmse), *(f"{c:.0%}" for c in np.mean(covered, axis=0))]


def folds(X, y):
    for train, test in KFold(10, shuffle=True, random_state=0).split(X):
        yield X[train], y[train], X[test], y[test]


def subsamples(X, y, rows, repeats):
    rng = np.random.default_rng(0)
    for _ in range(repeats):
        train, test = np.split(rng.permutation(len(y)), [rows])
        yield X[train], y[train], X[test], y[test]


def predictions():
    for file, response, small in [
        ("diabetes.csv", "y", [8, 15]),
        ("wheat.csv.gz", "yield_env1", [20, 60]),
        ("riboflavin.csv.gz", "y", [20]),
    ]:
        table = cr.read_table(DATA / file)
        X = table.drop(columns=[response, *table.filter(like="yield")]).to_numpy(float)
        y, name = table[response].to_numpy(), f"{file.split('.')[0]}, {X.shape[1]:,} columns"
        yield [name, len(y) * 9 // 10, *held_out(folds(X, y))]
        for rows in small:
            yield [name, rows, *held_out(subsamples(X, y, rows, 200 if X.shape[1] < 100 else 40))]


def kept_covariate(repeats=200):
    """A group difference of 2 beside 500 columns that explain as much as the noise, of sd 1."""
    rng, rows = np.random.default_rng(0), []
    group = np.arange(40) % 2
    for _ in range(repeats):
        X = np.c_[group, rng.normal(size=(40, 500))]
        y = X @ np.r_[2, rng.normal(size=500) / np.sqrt(500)] + rng.normal(size=40)
        effect = cr.fit(X, y, cr.Shrinkage(keep=0)).contrast({"x0": 1})
        ridge, bayes = (model.fit(X, y)[-1] for model in peers())
        means = effect.mean(), ridge.coef_[0] / group.std(), bayes.coef_[0] / group.std()
        ranks = effect.cdf(2), stats.norm.cdf(2, means[2], bayes.sigma_[0, 0] ** 0.5 / group.std())
        rows.append([*means, *(abs(rank - 0.5) < 0.475 for rank in ranks)])
    average = np.mean(rows, axis=0)
    return [*(f"{mean:.2f}" for mean in average[:3]), *(f"{c:.0%}" for c in average[3:])]


def units():
    table = cr.read_table(DATA / "diabetes.csv")
    X, y = table.drop(columns="y"), table["y"].to_numpy()
    for change, x_unit, y_unit in [
        ("none", 1, 1),
        ("y × 1e6", 1, 1e6),
        ("y × 1e-6", 1, 1e-6),
        ("bmi × 1e-3", 1e-3, 1),
    ]:
        scaled = X.assign(bmi=X["bmi"] * x_unit).to_numpy(float)
        post = cr.fit(scaled, y * y_unit)
        ridge, bayes = (model.fit(scaled, y * y_unit) for model in peers(standardised=False))
        slopes = np.array([post.coef.mean()[3], ridge[-1].coef_[2], bayes[-1].coef_[2]])
        sds = np.array([post.predict(scaled).std(), bayes.predict(scaled, return_std=True)[1]])
        yield [change, *(f"{v:.3g}" for v in [*slopes * x_unit / y_unit, *sds.mean(1) / y_unit])]


def main():
    covered = ["conjreg covers", "BayesianRidge covers"]
    print_table(["data", "training rows", *NAMES, *covered], predictions())
    print_table([*NAMES, *covered], [kept_covariate()])
    print_table(["change of units", *NAMES, "conjreg sd", "BayesianRidge sd"], units())


if __name__ == "__main__" and has_data():
    main()
