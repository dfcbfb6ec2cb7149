"""SGLang's `--grammar-backend tokensieve`. SGLang finds it by an entry point: nothing is public."""

__all__: list[str] = []
