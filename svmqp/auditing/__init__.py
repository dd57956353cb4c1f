"""Judging answers, whoever gave them."""
