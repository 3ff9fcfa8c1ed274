"""Chats with a compiled SmolLM2-Instruct. Ctrl-C ends an answer, and Ctrl-D the chat.

docs/generation.md shows how to make the library. This needs tokenizers 1.0 or newer.
"""

import argparse
from collections.abc import Iterator
from contextlib import suppress
from itertools import chain

import numpy as np
from tokenizers import Tokenizer

import onnx_compile

# The model's chat template. A turn begins by closing the message before it, so an answer may stop
# anywhere.
SYSTEM = "<|im_start|>system\nYou are a helpful AI assistant named SmolLM, trained by Hugging Face"
END = "<|im_end|>"
TURN = END + "\n<|im_start|>user\n{}" + END + "\n<|im_start|>assistant\n"


class Chat:
    """The state holds the start of the conversation, and each call gives the model the rest."""

    def __init__(self, library: str, tokenizer: str, context: int, temperature: float) -> None:
        self.state = onnx_compile.InferenceSession(library).create_state(capacity=context)
        self.tokenizer = Tokenizer.from_file(tokenizer).compile()
        self.context, self.temperature, self.rng = context, temperature, np.random.default_rng()
        self.system: list[int] = list(self.tokenizer.encode(SYSTEM).ids)
        self.turns: list[list[int]] = []

    def tokens(self) -> list[int]:
        return list(chain(self.system, *self.turns))

    def answer(self, question: str) -> Iterator[str]:
        """Yields the text as it is made, until the model ends it or the context is full."""
        turn = list(self.tokenizer.encode(TURN.format(question)).ids)
        self.make_room(len(turn) + self.context // 4)
        self.turns.append(turn)
        stream, end = self.tokenizer.decode_stream(), self.tokenizer.token_to_id(END)
        while len(tokens := self.tokens()) <= self.context:
            if (token := self.predict(tokens)) == end:
                return
            turn.append(token)
            yield stream.step(token) or ""  # There is no text until a character is complete.
        yield " [the context is full]"

    def make_room(self, count: int) -> None:
        """Forgets the oldest turns. The others move, so their keys must be computed again."""
        if len(self.system) + count > self.context:
            raise OverflowError("the question is too long for the context")
        while len(self.tokens()) + count > self.context:
            self.state.rewind(min(self.state.length, len(self.system)))
            del self.turns[0]

    def predict(self, tokens: list[int]) -> int:
        feeds = {
            "input_ids": np.array([tokens[self.state.length :]], np.int64),
            "attention_mask": np.ones((1, len(tokens)), np.int64),
        }
        logits = self.state.run(["logits"], feeds)[0][0, -1]
        # With Gumbel noise, the largest is a draw from the softmax of `logits / temperature`.
        return int(np.argmax(logits + self.rng.gumbel(0, self.temperature, len(logits))))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("library", help="the model, compiled with --state")
    parser.add_argument("tokenizer", help="its tokenizer.json")
    parser.add_argument("--context", type=int, default=2048, help="the most tokens to keep")
    parser.add_argument("--temperature", type=float, default=0.5, help="0 takes the likeliest")
    chat = Chat(**vars(parser.parse_args()))
    with suppress(EOFError, KeyboardInterrupt):
        while True:
            if not (question := input("> ").strip()):
                continue
            try:
                for text in chat.answer(question):
                    print(text, end="", flush=True)
            except KeyboardInterrupt:
                print(" [stopped]", end="")
            except OverflowError as error:
                print(f"[{error}]", end="")
            print("\n")
    print()


if __name__ == "__main__":
    main()
