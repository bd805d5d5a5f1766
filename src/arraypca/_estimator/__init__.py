"""The public faces of the core. No mathematics lives here, and only the three estimators import scikit-learn."""
