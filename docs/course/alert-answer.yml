groups:
  - name: reviews
    rules:
      - alert: PagesWithoutReviews
        expr: |
          sum(rate(failsoft_fallbacks_total{route="/products/{sku}", provider="reviews"}[10s]))
          /
          sum(rate(failsoft_responses_total{route="/products/{sku}"}[10s]))
          > 0.1
        for: 5s
        labels:
          severity: ticket
        annotations:
          summary: Over 10% of product pages have no reviews.
