"""`ccicl report`: one page, with tables and figures beside it, from the logs of runs."""
