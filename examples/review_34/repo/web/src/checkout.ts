export interface Cart {
  customerId: string;
}

export async function submitCheckout(cart: Cart): Promise<Response> {
  return fetch(`/v2/orders?customer_id=${encodeURIComponent(cart.customerId)}`, { method: "POST" });
}
