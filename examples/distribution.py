"""Ask a row's whole distribution: how likely is it above 300?"""

from sklearn.datasets import load_diabetes
from sklearn.linear_model import RidgeCV

from skchepan import ChePANRegressor

X, y = load_diabetes(return_X_y=True)
model = ChePANRegressor(RidgeCV(), random_state=0).fit(X[4:], y[4:])
patients = model.predict_distribution(X[:4])

print("P(y > 300):        ", patients.sf(300).round(3))
print("P(100 < y ≤ 200):  ", (patients.cdf(200) - patients.cdf(100)).round(3))
print("Mean:              ", patients.mean().round())
print("Standard deviation:", patients.std().round())
print("CRPS of the truth: ", patients.crps(y[:4]).round())
print("Five draws, row 0: ", patients[0].sample(5, random_state=0)[0].round())
