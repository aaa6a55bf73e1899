import numpy as np

from flumecast.model.bundle.manifest import Sparsity
from flumecast.model.bundle.rules import RULES
from flumecast.model.inference.sparse import threshold_fit


def test_sparse_coefficients_are_found_in_a_library_far_larger_than_the_channels():
    random = np.random.default_rng(0)
    library = random.standard_normal((200, 50))
    planted = np.zeros((40, 200))
    for row in planted[1:]:  # the first frame is the mean field itself
        row[random.choice(200, 8, replace=False)] = random.uniform(0.3, 2, 8) * random.choice([-1, 1], 8)
    fitted = threshold_fit(planted @ library, library, Sparsity(kept=8, ridge=1e-9), RULES.surviving_share)
    assert np.count_nonzero(fitted, axis=1).max() == 8
    assert not fitted[0].any()
    assert np.mean(np.abs(fitted - planted).max(1) < 1e-6) >= 0.75
