# A data contract. config/observer.yml names this folder under `contracts`.
apiVersion: v3.2.0
kind: DataContract
id: shipping-labels
version: 1.0.0
status: active

servers:
  - {server: warehouse, environment: prod, type: duckdb, database: shop.duckdb, schema: raw}

team:
  name: ingest

schema:
  - name: labels
    properties:
      - name: order_id
        logicalType: integer
        primaryKey: true
        relationships:
          - to: orders.order_id
      - name: carrier
        logicalType: string
        required: true
        enum: [{value: van}, {value: bike}]
      - name: weight
        physicalName: grams
        logicalType: integer
        logicalTypeOptions: {exclusiveMinimum: 0, maximum: 30000}
        quality:
          - {metric: nullValues, mustBeLessThan: 1, unit: percent}
      - name: created_at
        logicalType: timestamp
        classification: internal
    quality:
      - id: bikes_carry_little
        type: sql
        query: SELECT count(*) FROM {object} WHERE carrier = 'bike' AND grams > 10000
        mustBe: 0

slaProperties:
  - {property: latency, value: 3, unit: d, element: labels.created_at}
