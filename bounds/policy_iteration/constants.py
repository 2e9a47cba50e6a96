"""The symbols and constants that the statements of Section 6.1.4 share."""

import sympy

import lqrcheck as lq

from ..lstdq import setting

epsilon, mu, L, N_1, distance, spread = sympy.symbols("epsilon mu L N_1 distance spread", positive=True)
A, B, V_0, V_star, cost = sympy.symbols("A B V_0 V_star cost", positive=True)
NOTATION = setting.NOTATION | {
    "V_0": r"\|V_0\|", "V_star": r"\|V_\star\|", "cost": r"\max(\|S\|, \|R\|)", "epsilon": r"\varepsilon",
    "distance": r"\delta_\infty(V_0,V_\star)", "spread": r"\ell",
}  # fmt: skip

SCALE = lq.Formula(cost + 2 * (A**2 + B**2 + 1) * sympy.Max(1, V_0), NOTATION)
#: The largest ε of Corollary 6.1.17, where `spread` is log(‖V₀‖/λ_min(V⋆)).
LARGEST = lq.Formula(sympy.Min(1, 2 * spread / sympy.E, V_star**2 / (8 * mu**2 * spread)), NOTATION)
ITERATIONS = lq.Formula(sympy.ceiling((1 + L / mu) * sympy.log(2 * spread / epsilon)) + 1, NOTATION)
TOLERANCE = lq.Formula(epsilon / 448 * mu / (mu + L) * (mu / L) ** sympy.Rational(19, 2), NOTATION)
