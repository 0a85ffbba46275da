"""`counter serve`: the pages Draw, Watch and Check, and the server behind them."""
