"""A recorded training on the stand-in GPU. It goes on until a line comes on its stdin."""

from acted_gpu import idle_card, publish
from harness import started, wrapped
from test_gpus import BUSY, SCENARIO, with_driver

CODE = f"""
    import json, select
    def train_step():
        time.sleep(0.05)
    cards = json.load(open("{SCENARIO}"))
    cards["gpus"][0].update({BUSY}, processes=[dict(pid=os.getpid(), mib=9000)])
    with open("busy.json", "w") as busy:
        json.dump(cards, busy)
    os.replace("busy.json", "{SCENARIO}")
    step = 0
    while not select.select([sys.stdin], [], [], 0)[0]:
        train_step()
        step += 1
        print("step", str(step) + "/100000 loss", "nan" if os.path.exists("diverge") else 1 / step)
"""


def acted_training(script, *options):
    publish(SCENARIO, idle_card())
    return started(wrapped(script(CODE), *options), env=with_driver())
