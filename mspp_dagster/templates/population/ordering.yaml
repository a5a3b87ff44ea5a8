# A supply chain, watched through the events of its systems. All its orders are synthetic.
workflows:
  mspp:
    phases:
      Collect: [load_*, collect_*]
      Process: [check_*, assess *, open_balance, prepare_balance]
      Analyse: [accept_*, reopen_*, prepare_*_rates]
      Archive: [archive_*]

  ordering:
    title: Purchase orders
    events:
      time: at
      type: event
      fields:
        po_number: text
        page: text
        login: text
        vendor: text
        amount: decimal(12,2)
        answer: text
        parcel: text
    sources:
      systems: {follow: events/systems.jsonl}
    entities:
      purchase_order:
        key: po_number
        attributes:
          status: text
          vendor: text
          amount: decimal(12,2)
          handler: text
          in_stock: boolean
          confirmed_by: text
      shipment:
        key: parcel
        attributes: {po_number: text, status: text}
        instance: po_number

    mappings:
      # From IT events to business data.
      order_opened:
        event: page_visited
        when: page = '/orders/check'
        changes: purchase_order
        set: {status: received}
        take: {vendor: vendor, amount: amount, handler: login}
      order_checked: {event: page_left, changes: purchase_order, set: {status: checked}}
      vendor_form_filled: {event: form_filled, changes: purchase_order, set: {status: asking}, take: {handler: login}}
      vendor_form_sent: {event: form_submitted, changes: purchase_order, set: {status: asked}}
      vendor_answered:
        event: vendor_response
        changes: purchase_order
        take: {status: "CASE answer WHEN 'yes' THEN 'available' ELSE 'unavailable' END"}
      customer_told: {event: mail_sent, changes: purchase_order, take: {status: answer}}
      stock_booked: {event: stock_updated, changes: purchase_order, set: {in_stock: true}}
      stock_confirmed: {event: supervisor_message, changes: purchase_order, take: {confirmed_by: login}}
      parcel_sent: {event: label_printed, changes: shipment, set: {status: sent}, take: {po_number: po_number}}
      parcel_delivered: {event: carrier_scan, changes: shipment, set: {status: delivered}}

      # From business data to progress.
      receiving: {entity: purchase_order, operation: insert, starts: [instance, ReceiveAndCheckPO], resource: handler}
      received: {entity: purchase_order, when: status = 'checked', ends: ReceiveAndCheckPO}
      asking_vendor:
        entity: purchase_order
        when: status IN ('asking', 'asked')
        starts: CheckGoodsAvailability
        resource: handler
      available:
        entity: purchase_order
        when: status = 'available'
        ends: CheckGoodsAvailability
        starts: NotifyAcceptance
      unavailable:
        entity: purchase_order
        when: status = 'unavailable'
        ends: CheckGoodsAvailability
        starts: NotifyRejection
      order_accepted:
        entity: purchase_order
        when: status = 'accepted'
        ends: NotifyAcceptance
        starts: ReplenishStockLevels
      order_rejected: {entity: purchase_order, when: status = 'rejected', ends: [NotifyRejection, instance]}
      replenished:
        all:
          - {entity: purchase_order, when: in_stock}
          - {entity: purchase_order, when: confirmed_by IS NOT NULL, resource: confirmed_by}
        ends: ReplenishStockLevels
      shipping: {entity: shipment, when: status = 'sent', starts: ShipGoods, resource: "'warehouse'"}
      delivered: {entity: shipment, when: status = 'delivered', ends: [ShipGoods, instance]}

    flow:
      ReceiveAndCheckPO: [CheckGoodsAvailability]
      CheckGoodsAvailability: [NotifyAcceptance, NotifyRejection]
      NotifyAcceptance: [ReplenishStockLevels]
      ReplenishStockLevels: [ShipGoods]
    slas:
      vendor_answers: {task: CheckGoodsAvailability, within: 3d}
      delivered_in_time: {after: NotifyAcceptance, until: ShipGoods, within: 10d}
      not_forgotten: {silent: 14d}
