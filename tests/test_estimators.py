import numpy as np
import pytest
from known import blobs
from numpy.testing import assert_allclose, assert_array_equal
from sklearn import svm as scikit
from sklearn.calibration import CalibratedClassifierCV
from sklearn.datasets import load_wine
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler, scale
from sklearn.utils.estimator_checks import parametrize_with_checks

from svmqp import NotSeparableError
from svmqp.estimators import SVC, SVDD, SVR


@parametrize_with_checks([SVC(), SVR(), SVDD()])
def test_scikit_learns_own_checks(estimator, check):
    assert check(estimator) is None


@pytest.mark.parametrize("classes", [2, 3])
@pytest.mark.parametrize(
    "parameters", [{}, {"kernel": "linear", "C": 0.1}, {"kernel": "poly", "decision_function_shape": "ovo"}]
)
def test_the_attributes_are_scikit_learns(parameters, classes):
    X, y = load_wine(return_X_y=True)
    X, y = scale(X)[::-1], y[::-1] % classes
    ours, theirs = SVC(**parameters).fit(X, y), scikit.SVC(tol=1e-8, **parameters).fit(X, y)
    for name in ("support_", "n_support_", "dual_coef_", "intercept_", "support_vectors_", "coef_"):
        assert_allclose(getattr(ours, name, 0), getattr(theirs, name, 0), atol=1e-4, err_msg=name)
    assert_allclose(ours.decision_function(X + 0.1), theirs.decision_function(X + 0.1), atol=1e-4)
    assert_array_equal(ours.predict(X * 0.1), theirs.predict(X * 0.1))
    assert ours.kkt_.ok


def test_regression_and_novelty():
    X, y = blobs()
    assert_allclose(SVR().fit(X, y).predict(X), scikit.SVR(tol=1e-8).fit(X, y).predict(X), atol=1e-4)
    assert_array_equal(
        SVDD(nu=0.3).fit(X).predict(X + 0.1), scikit.OneClassSVM(nu=0.3, tol=1e-8).fit(X).predict(X + 0.1)
    )


def test_pipelines_searches_and_calibration():
    X, y = blobs()
    search = GridSearchCV(make_pipeline(StandardScaler(), SVC()), {"svc__k": [1, 2], "svc__C": [1e-3, 1]}, cv=2).fit(
        X, y
    )
    assert search.best_params_["svc__C"] == 1
    assert_allclose(CalibratedClassifierCV(SVC(side="primal"), cv=2).fit(X, y).predict_proba(X).sum(axis=1), 1)


def test_infinite_C_is_the_hard_margin():
    assert_allclose(SVC(C=np.inf, kernel="linear").fit([[0], [1], [1.02]], [0, 0, 1]).coef_, [[100]])
    with pytest.raises(NotSeparableError):
        SVC(C=np.inf, kernel="linear").fit(*blobs())
