"""Every claim of the catalogue, on instances that Hypothesis draws. The pytest plugin collects the list."""

import lqrcheck as lq

claims = lq.select()
