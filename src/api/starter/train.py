"""A stand-in for your training script: it shows where arguments come from and where results go."""

import argparse
import json
import os
from pathlib import Path


def main() -> None:
    parser = argparse.ArgumentParser()
    parser.add_argument("--epochs", type=int, default=1)
    parser.add_argument("--lr", type=float, default=0.01)
    options = parser.parse_args()

    weight = 0.0
    for epoch in range(1, options.epochs + 1):
        for _ in range(500):
            weight -= options.lr * 2 * (weight - 1)
        print(f"epoch {epoch}: loss={(weight - 1) ** 2:.6f}")

    # `sortie fetch last results` brings back whatever is saved here.
    model = Path(os.environ["SM_MODEL_DIR"], "model.json")
    model.write_text(json.dumps({"weight": weight}))


if __name__ == "__main__":
    main()
