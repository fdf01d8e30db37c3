"""The functions and Displays that carry scikit-learn's names."""
