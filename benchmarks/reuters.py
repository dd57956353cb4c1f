"""Williams's second application: Reuters stories (R8) as sparse TF-IDF, with a linear kernel. It needs SVMQP_DATA."""

import numpy as np
import public_data
from sklearn.metrics import precision_recall_fscore_support

from svmqp import SoftMargin, solve_multiclass


def main() -> None:
    X, categories, new, truth = public_data.reuters()
    s = solve_multiclass(SoftMargin(C=1), X, categories)
    print(f"{X.shape[1]:,} words; {s.status}; the best machine is right for {np.mean(s.predict(new) == truth):.2%}.")
    print("| Category | Test stories | Precision | Recall | Right | Support vectors |")
    for category, f, one in zip(s.classes, s.decision_function(new).T, s.solutions, strict=True):
        belongs = np.array(truth) == category
        precision, recall, *_ = precision_recall_fscore_support(belongs, f > 0, average="binary")
        right = np.count_nonzero(belongs == (f > 0))
        print(
            f"| {category} | {belongs.sum()} | {precision:.1%} | {recall:.1%} | {right}/{len(f)} | {len(one.support)} |"
        )


if __name__ == "__main__":
    main()
