"""The Price List, for SageMaker."""

import json

from beds.aws.service import Service
from beds.aws.wire import page


class Pricing(Service):
    """`training` maps an instance type to its price for an hour. Each is also listed for hosting, at ten times that."""

    name = "pricing"
    target = "AWSPriceListService"

    def __init__(self, aws):
        super().__init__(aws)
        self.training = {}

    def on_get_products(self, call):
        kind = {each["Field"]: each["Value"] for each in call.params["Filters"]}["instanceName"]
        uses = {"Host": 10, "Train": 1} if kind in self.training else {}
        products = [_product(f"USW2-{use}:{kind}", self.training[kind] * times) for use, times in uses.items()]
        listed, token = page(products, call.params.get("NextToken"), 1)
        return {"PriceList": listed, "NextToken": token}


def _product(usage, price):
    terms = {"OnDemand": {"offer": {"priceDimensions": {"rate": {"pricePerUnit": {"USD": f"{price:.10f}"}}}}}}
    return json.dumps({"product": {"attributes": {"usagetype": usage}}, "terms": terms})
