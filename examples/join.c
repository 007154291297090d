/* SELECT customer, SUM(amount) FROM sales JOIN orders USING (id) GROUP BY customer
 * ORDER BY 2 DESC, 1. The keys may be any integers. */
#include <stdio.h>

#include <ingot.h>

int main(void) {
    ig_context *context = ig_context_new();
    ig_device *device = ig_device_get(context, NULL);
    const int64_t orders[2][4] = {{9001, 17, 350, 4242}, {70, 30, 70, 50}};
    const int64_t sales[2][6] = {{350, 17, 8, 9001, 4242, 17}, {5, 10, 99, 15, 40, 10}};
    ig_tensor *order_id = ig_from_data(device, IG_I64, IG_DIMS(4), orders[0], sizeof orders[0]);
    ig_tensor *customer = ig_from_data(device, IG_I64, IG_DIMS(4), orders[1], sizeof orders[1]);
    ig_tensor *sale_id = ig_from_data(device, IG_I64, IG_DIMS(6), sales[0], sizeof sales[0]);
    ig_tensor *amount = ig_from_data(device, IG_I64, IG_DIMS(6), sales[1], sizeof sales[1]);

    ig_tensor *order = ig_find(order_id, sale_id);
    ig_tensor *matched = ig_greater_equal_scalar(order, 0);
    ig_tensor *buyer = ig_select(customer, 0, ig_mask_select(order, matched));

    ig_tensor *group, *buyers = ig_unique_with_inverse(buyer, &group);
    ig_tensor *zeros = ig_zeros(device, IG_I64, ig_shape(buyers));
    ig_tensor *totals = ig_scatter_add(zeros, 0, group, ig_mask_select(amount, matched));

    ig_tensor *columns[] = {totals, buyers};
    ig_tensor *rows = ig_lexsort(columns, (ig_order[]){IG_DESCENDING, IG_ASCENDING}, 2);
    bool failed = ig_print(ig_select(ig_stack(0, columns, 2), 1, rows), stdout) != IG_OK;
    if (failed) fprintf(stderr, "%s\n", ig_error_message());
    ig_context_free(context);
    return failed;
}
