"""The parameters that the Displays share, for their docstrings."""

from fastmetrics._functions import parameters
from fastmetrics._inputs import docstrings

PARAMETERS = parameters.PARAMETERS | {
    "estimator": """
        estimator : classifier
            A fitted scikit-learn classifier, or a pipeline that ends in one.
        X : array-like or sparse matrix
            The rows to predict.
        y : array-like of shape (n,)
            Their true classes.
    """,
    "cv_results": """
        cv_results : dict
            The result of `cross_validate(..., return_estimator=True, return_indices=True)`.
        X : array-like or sparse matrix
            The rows that `cross_validate` was given.
        y : array-like of shape (n,)
            Their true classes.
    """,
    "response": """
        response_method : {"auto", "predict_proba", "decision_function"}, default "auto"
            The method that gives the scores. "auto" takes the first of the two that the estimator
            has.
        pos_label : label, optional
            The positive class. By default it is the second of the estimator's classes.
    """,
    "drop_intermediate": """
        drop_intermediate : bool
            Whether to leave out the points that do not change the drawn curve.
    """,
    "shown_pos_label": """
        pos_label : label, optional
            The positive class, which the titles of the axes name.
    """,
    "name": """
        name : str or list of str, optional
            The name in the legend. A list names several curves, and needs a list of `curve_kwargs`.
    """,
    "ax": """
        ax : matplotlib.axes.Axes, optional
            Where to draw. By default a new figure is made.
    """,
    "curve_kwargs": """
        curve_kwargs : dict or list of dict, optional
            matplotlib's properties for the line. Several curves share one style and one legend
            entry, unless this is a list with a dict for each.
    """,
    "line_kwargs": """
        **kwargs
            The same properties as keywords, in place of `curve_kwargs`.
    """,
    "frame": """
        plot_chance_level : bool, default False
            Whether to draw what random scores would give.
        despine : bool, default False
            Whether to leave out the top and right edges of the frame.
    """,
    "chance_level_kw": """
        chance_level_kw : dict, optional
            matplotlib's properties for the line of chance.
    """,
    "chance_level_kwargs": """
        chance_level_kwargs : dict, optional
            matplotlib's properties for the line of chance.
    """,
    "display_labels": """
        display_labels : array-like, optional
            The names of the classes along the axes, in their order.
    """,
    "heat_map": """
        include_values : bool, default True
            Whether to write each cell's value in it.
        values_format : str, optional
            A format specification for the values, such as ".1%".
        xticks_rotation : {"horizontal", "vertical"} or float, default "horizontal"
            The angle of the predicted classes' names.
        cmap : str or matplotlib.colors.Colormap, default "viridis"
            The colours of the cells.
        colorbar : bool, default True
            Whether to draw the colour scale.
        im_kw : dict, optional
            Arguments for matplotlib's `imshow`.
        text_kw : dict, optional
            matplotlib's properties for the text of each cell.
    """,
    "drawn": """
        Self
            The Display, whose `ax_` and `figure_` hold the plot.
    """,
    "artists": """
        ax_ : matplotlib.axes.Axes
            The axes that were drawn on last.
        figure_ : matplotlib.figure.Figure
            Their figure.
    """,
    "line": """
        line_ : matplotlib.lines.Line2D or list of them
            The curves. A very long one is thinned with no visible change; the data stays whole.
    """,
    "chance_line": """
        chance_level_ : matplotlib.lines.Line2D, list of them, or None
            The line of chance, if it was drawn.
    """,
    "fitted_model": """
        >>> from sklearn.datasets import make_classification
        >>> from sklearn.linear_model import LogisticRegression
        >>> import fastmetrics as fm
        >>> X, y = make_classification(200, random_state=0)
        >>> model = LogisticRegression().fit(X[:100], y[:100])
    """,
    "validated_model": """
        >>> from sklearn.datasets import make_classification
        >>> from sklearn.linear_model import LogisticRegression
        >>> from sklearn.model_selection import cross_validate
        >>> import fastmetrics as fm
        >>> X, y = make_classification(200, random_state=0)
        >>> results = cross_validate(
        ...     LogisticRegression(), X, y, return_estimator=True, return_indices=True
        ... )
    """,
}

documented = docstrings.sharing(PARAMETERS)
