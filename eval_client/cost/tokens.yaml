# How models turn an image into tokens, and how much they think, for forecasts. The first pattern that is found in a
# model's name applies. An image costs `base` tokens, and `each` for every square of `side` pixels that covers it.
# `thinking` is a guess at the tokens that a reply uses before its answer.

- {pattern: 'gpt-4o-mini', base: 2833, each: 5667, side: 512, shortest_side: 768}
- {pattern: 'gpt-4\.1-nano', each: 2.46, side: 32, squares: 1536}
- {pattern: 'gpt-4\.1-mini', each: 1.62, side: 32, squares: 1536}
- {pattern: 'gpt-4', base: 85, each: 170, side: 512, shortest_side: 768}
- {pattern: 'gpt-5(-2|-chat|$)', base: 70, each: 140, side: 512, shortest_side: 768, thinking: 1000}
- {pattern: 'gpt-.*nano', each: 2.46, side: 32, squares: 1536, thinking: 1000}
- {pattern: 'gpt-|^o\d', each: 1.72, side: 32, squares: 1536, thinking: 1000} # o4-mini's rule, as a guess for later models
- {pattern: 'gemini-2\.5-flash', each: 258, side: 768, thinking: 1000}
- {pattern: 'gemini', base: 1120, thinking: 1000} # Gemini 3's rule; gemini-2.5-pro is reportedly rerouted to it
- {pattern: '', each: 1, side: 28} # Qwen2.5-VL's rule
