"""The dual and the KKT conditions of any convex cvxpy problem."""
