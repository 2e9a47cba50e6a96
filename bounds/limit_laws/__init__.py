"""Section 6.2.4: the limit laws and moment bounds behind the asymptotic risks."""
