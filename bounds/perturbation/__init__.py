"""Chapter 4: perturbation of stability, of Lyapunov equations and of minimisers."""
