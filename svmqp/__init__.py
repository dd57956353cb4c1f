"""Support vector machines as they are on paper: primal and dual, on any backend, checked independently."""

import lazy_loader

# __init__.pyi lists the public names. Each is imported on first use, so that `svmqp --help` need not wait for cvxpy.
__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
