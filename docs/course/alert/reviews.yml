groups:
  - name: reviews
    rules:
      - alert: PagesWithoutReviews
        expr: |
          sum(rate(failsoft_provider_calls_total{provider="reviews", outcome="error"}[10s]))
          /
          sum(rate(failsoft_provider_calls_total{provider="reviews"}[10s]))
          > 0.1
        for: 5s
        labels:
          severity: ticket
        annotations:
          summary: Over 10% of product pages have no reviews.
