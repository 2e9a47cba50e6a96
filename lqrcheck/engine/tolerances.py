"""When two sides count as equal. Each is relative, and each says whose error it covers."""

#: In balls. A constant that the claim works out in floats, such as 1 / (1 - 0.99**2), is no more
#: accurate than this, and balls cannot know.
BALL_TIE = 2.0**-40
#: For a ratio that the search scores in float64, and that balls will check.
FLOAT_TIE = 1e-9
#: For sides that never became balls, such as those of a trial, and that linalg computes to 1e-6.
LINALG_TIE = 1e-5
#: For an algebraic number, which sympy evaluates to `EXACT_DIGITS` digits.
EXACT_TIE, EXACT_DIGITS = 1e-50, 60

#: How far a stored number may differ between machines: in balls, in float64, and out of a numerical solver.
SAME_IN_BALLS, SAME_IN_FLOATS, SAME_FROM_SOLVER = 1e-9, 1e-5, 1e-2
