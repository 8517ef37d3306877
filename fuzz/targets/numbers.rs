//! The number parser and exact decimal arithmetic.

use bumpalo::Bump;

use crate::table::value::{Conversion, Decimal, DecimalSeparator, Value, ValueParser};
use crate::text::Text;
use crate::text::buffer::Buffer;
use crate::text::order::Order;

/// Parses two fields. A number must survive printing, and sort keys and arithmetic must agree with `BigDecimal`.
pub fn fuzz_numbers(data: &[u8]) {
    let Some((&selector, data)) = data.split_first() else { return };
    let separators = [DecimalSeparator::Default, DecimalSeparator::Ambiguous, DecimalSeparator::Explicit(b',')];
    let parser =
        ValueParser { decimal_separator: separators[usize::from(selector) % 3], date_format: None, has_header: true };
    let arena = Bump::new();
    let fields = data.splitn(2, |&byte| byte == b'\n');
    let values: Vec<Value> = fields
        .filter_map(|field| parser.convert(Text::from(field), Conversion::Number, &"column", &arena).ok())
        .collect();
    let [left_value, right_value] = values[..] else { return };
    let (Some(left), Some(right)) = (left_value.to_decimal(), right_value.to_decimal()) else { return };

    let mut text = Buffer::default();
    left.write(&mut text);
    assert_eq!(Decimal::parse(text.text()).as_ref(), Some(&left));

    let (big_left, big_right) = (left.to_big().into_owned(), right.to_big().into_owned());
    assert_eq!(left.cmp(&right), big_left.cmp(&big_right));
    assert_eq!(
        encode_key(left_value, Order::Ascending).cmp(&encode_key(right_value, Order::Ascending)),
        left.cmp(&right)
    );
    assert_eq!(
        encode_key(left_value, Order::Descending).cmp(&encode_key(right_value, Order::Descending)),
        right.cmp(&left)
    );
    assert_eq!(*(&left - &right).to_big(), &big_left - &big_right);
    assert_eq!(*(&left * &right).to_big(), &big_left * &big_right);

    // The fast paths must agree with those for arbitrary precision.
    let (slow_left, slow_right) = (Decimal::Big(big_left.into()), Decimal::Big(big_right.into()));
    assert_eq!(left.checked_div(&right), slow_left.checked_div(&slow_right));
    assert_eq!(left.checked_rem(&right), slow_left.checked_rem(&slow_right));
    assert_eq!(left.round(i64::from(selector / 3) - 20), slow_left.round(i64::from(selector / 3) - 20));
    assert_eq!(left.floor(), slow_left.floor());
    if let Decimal::Small { mantissa, scale } = left
        && let Some(count) = right.to_i64().and_then(|count| u64::try_from(count).ok())
    {
        assert_eq!(Decimal::compute_mean(mantissa.into(), scale, count), slow_left.checked_div(&slow_right));
    }
}

fn encode_key(value: Value, order: Order) -> Vec<u8> {
    let mut key = Buffer::default();
    value.encode_sort_key(order, &mut key);
    let field = key.to_vec();
    assert_eq!(*order.skip_value(key.push("row").text()), *b"row");
    field
}
