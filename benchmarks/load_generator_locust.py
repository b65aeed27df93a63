"""Locust's side of load_generator.py: its fast client, flat out unless given a pace."""

import json
import os

from locust import FastHttpUser, constant_throughput, events, task


class Visitor(FastHttpUser):
    if pace := float(os.environ["RATE_A_USER"]):
        wait_time = constant_throughput(pace)

    @task
    def visit(self):
        self.client.get("/")


@events.quitting.add_listener
def print_latency(environment):
    total = environment.stats.total
    percentile = total.get_response_time_percentile
    latency = {"p95": percentile(0.95), "p99": percentile(0.99), "max": total.max_response_time}
    print(json.dumps({"latency_ms": latency}))
