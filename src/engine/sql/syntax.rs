//! Rewrites what DuckDB users type into what DataFusion takes, where the syntax alone tells how.

use std::ops::ControlFlow;

use arrow::datatypes::IntervalMonthDayNano;
use datafusion::sql::sqlparser::ast::helpers::attached_token::AttachedToken;
use datafusion::sql::sqlparser::ast::{
    AccessExpr, BinaryOperator, CaseWhen, CastKind, DataType, Expr, Function, FunctionArg, FunctionArgExpr,
    FunctionArgumentList, FunctionArguments, Ident, Interval, JoinOperator, NamedWindowDefinition, NamedWindowExpr,
    ObjectName, OrderByExpr, OrderByKind, Query, Select, SelectItem, SetExpr, Statement, Subscript, TableFactor,
    TableWithJoins, TimezoneInfo, TypedString, Value, ValueWithSpan, Visitor, VisitorMut, WindowFrame,
    WindowFrameBound, WindowFrameUnits, WindowSpec, WindowType,
};
use datafusion::sql::sqlparser::keywords::Keyword;
use datafusion::sql::sqlparser::tokenizer::{Token, TokenWithSpan};

use super::walk::{any_expr, each_expr, walk, walk_mut};
use super::{literals, row_values, text};
use crate::engine::SqlError;

const FILE_READERS: [&str; 7] =
    ["read_parquet", "parquet_scan", "read_csv", "read_csv_auto", "read_json", "read_json_auto", "read_ndjson"];

pub(super) fn rewrite_tokens(tokens: Vec<TokenWithSpan>, sql: &str) -> Result<Vec<TokenWithSpan>, SqlError> {
    let mut tokens = join_digit_groups(tokens, sql)?;
    tokens.retain(|token| !matches!(token.token, Token::Whitespace(_)));
    tokens.iter_mut().for_each(|token| plain_text(&mut token.token));
    for at in (0..tokens.len()).rev() {
        if matches!(keyword(&tokens[at]), Keyword::ANY | Keyword::SOME | Keyword::ALL) {
            select_from_set_operation(&mut tokens, at + 1);
        }
        if keyword(&tokens[at]) == Keyword::FROM && starts_query(&tokens[..at]) {
            put_select_first(&mut tokens, at);
        }
    }
    Ok(tokens)
}

/// The tokenizer has already read the escapes of `E'\n'`, which the parser would refuse.
fn plain_text(token: &mut Token) {
    if let Token::EscapedStringLiteral(text) | Token::UnicodeStringLiteral(text) = token {
        *token = Token::SingleQuotedString(std::mem::take(text));
    }
}

/// After `= ANY`, the parser would take `((SELECT ...) UNION ...)` for a value in brackets.
fn select_from_set_operation(tokens: &mut Vec<TokenWithSpan>, open: usize) -> Option<()> {
    use Token::*;
    let is_compared = matches!(tokens.get(open.checked_sub(2)?)?.token, Eq | DoubleEq | Neq | Lt | LtEq | Gt | GtEq);
    let first_inside = tokens[open..].iter().position(|token| token.token != LParen)?;
    if !is_compared
        || first_inside < 2
        || !matches!(keyword(&tokens[open + first_inside]), Keyword::SELECT | Keyword::WITH)
    {
        return None;
    }
    let (last, _) = same_level(tokens[open + 1..].iter(), LParen, RParen).last()?;
    tokens.insert(open + last + 2, TokenWithSpan::wrap(RParen));
    let select = [Token::make_keyword("SELECT"), Mul, Token::make_keyword("FROM"), LParen];
    tokens.splice(open + 1..open + 1, select.map(TokenWithSpan::wrap));
    Some(())
}

/// `1_000` is a number. Any other word that touches a number would silently become its alias.
fn join_digit_groups(tokens: Vec<TokenWithSpan>, sql: &str) -> Result<Vec<TokenWithSpan>, SqlError> {
    let mut joined: Vec<TokenWithSpan> = Vec::with_capacity(tokens.len());
    for token in tokens {
        match (joined.last_mut(), &token.token) {
            (Some(TokenWithSpan { token: Token::Number(digits, _), span }), Token::Word(word))
                if word.quote_style.is_none() && word.keyword == Keyword::NoKeyword =>
            {
                *span = span.union(&token.span);
                if !word.value.starts_with('_') || !word.value.bytes().all(|byte| byte == b'_' || byte.is_ascii_digit())
                {
                    let error = SqlError::new(format!("{digits}{word} is not a number")).at(text::span(sql, *span));
                    return Err(error.with_help("a duration goes in quotes, such as '5m'"));
                }
                digits.push_str(&word.value.replace('_', ""));
            }
            (Some(TokenWithSpan { token: Token::Number(digits, _), span }), Token::Number(fraction, _)) => {
                *span = span.union(&token.span);
                digits.push_str(fraction);
            }
            _ => joined.push(token),
        }
    }
    Ok(joined)
}

fn keyword(token: &TokenWithSpan) -> Keyword {
    if let Token::Word(word) = &token.token { word.keyword } else { Keyword::NoKeyword }
}

/// Whether a query can begin after these tokens.
fn starts_query(before: &[TokenWithSpan]) -> bool {
    use Keyword::*;
    let Some((last, earlier)) = before.split_last() else { return true };
    match (&last.token, keyword(last)) {
        (Token::LParen, _) => true,
        // After the last definition of a WITH clause, whose SELECT is then still to come.
        (Token::RParen, _) => {
            let is_of_a_type = |back: usize| before[before.len() - back..].get(1).is_some_and(|it| keyword(it) == ZONE);
            let words =
                same_level(before.iter().rev(), Token::RParen, Token::LParen).filter(|(back, _)| !is_of_a_type(*back));
            words.map(|(_, token)| keyword(token)).find(|word| matches!(word, WITH | SELECT | DELETE | UPDATE))
                == Some(WITH)
        }
        (_, ALL | DISTINCT) => earlier.last().is_some_and(|word| matches!(keyword(word), UNION | EXCEPT | INTERSECT)),
        (_, AS | UNION | EXCEPT | INTERSECT) => true,
        (_, EXPLAIN | ANALYZE | DESCRIBE | DESC) => {
            earlier.len() <= 1 && earlier.iter().all(|it| keyword(it) == EXPLAIN)
        }
        _ => false,
    }
}

/// The tokens, with their numbers, that are in no inner brackets, as far as the enclosing bracket.
fn same_level<'a>(
    tokens: impl Iterator<Item = &'a TokenWithSpan>,
    open: Token,
    close: Token,
) -> impl Iterator<Item = (usize, &'a TokenWithSpan)> {
    let mut depth = 0;
    let levelled = tokens.enumerate().map(move |(at, token)| {
        depth += i32::from(token.token == open) - i32::from(token.token == close);
        (depth, at, token)
    });
    levelled.take_while(|(depth, ..)| *depth >= 0).filter(|(depth, ..)| *depth == 0).map(|(_, at, token)| (at, token))
}

/// `FROM t ...` becomes `SELECT * FROM t ...`, and `FROM t SELECT x ...` becomes `SELECT x FROM t ...`.
fn put_select_first(tokens: &mut Vec<TokenWithSpan>, from: usize) {
    use Keyword::*;
    let rest = &tokens[from..];
    let mut end = 0;
    let mut select = None;
    for (at, token) in same_level(rest.iter(), Token::LParen, Token::RParen) {
        match keyword(token) {
            SELECT => select = Some(at),
            WHERE | HAVING | QUALIFY | WINDOW | ORDER | LIMIT | OFFSET | UNION | EXCEPT | INTERSECT => break,
            GROUP if keyword(&rest[at - 1]) != WITHIN => break,
            _ if token.token == Token::SemiColon => break,
            _ => {}
        }
        end = at + 1;
    }
    match select {
        Some(select) => tokens[from..from + end].rotate_left(select),
        None => drop(tokens.splice(from..from, [Token::make_keyword("SELECT"), Token::Mul].map(TokenWithSpan::wrap))),
    }
}

pub(super) fn rewrite_tree(statement: &mut Statement) {
    let has_zones = any_expr(statement, |expr| match expr {
        Expr::AtTimeZone { .. } => true,
        Expr::Function(call) => super::table_name(&call.name) == "timezone",
        _ => false,
    });
    walk_mut(statement, &mut Rewriter { has_zones });
}

struct Rewriter {
    /// Whether the statement converts between zones. Only then is a `TIMESTAMP` told from a time in UTC.
    has_zones: bool,
}

impl VisitorMut for Rewriter {
    type Break = ();

    fn post_visit_query(&mut self, query: &mut Query) -> ControlFlow<()> {
        order_by_all(query);
        ControlFlow::Continue(())
    }

    fn post_visit_select(&mut self, select: &mut Select) -> ControlFlow<()> {
        select.from.iter_mut().for_each(name_side_of_semi_joins);
        for NamedWindowDefinition(_, window) in &mut select.named_window {
            if let NamedWindowExpr::WindowSpec(window) = window {
                literal_offsets(window);
            }
        }
        ControlFlow::Continue(())
    }

    fn post_visit_table_factor(&mut self, factor: &mut TableFactor) -> ControlFlow<()> {
        if let TableFactor::NestedJoin { table_with_joins, .. } = factor {
            name_side_of_semi_joins(table_with_joins);
        }
        if let TableFactor::Table { args: Some(arguments), .. } = factor {
            each_expr(&mut arguments.args, in_arrows_words);
        }
        ControlFlow::Continue(())
    }

    /// `read_parquet('file')` is `'file'`.
    fn pre_visit_table_factor(&mut self, factor: &mut TableFactor) -> ControlFlow<()> {
        if let TableFactor::Table { name, args, .. } = factor
            && FILE_READERS.contains(&super::table_name(name).as_str())
            && let Some([FunctionArg::Unnamed(FunctionArgExpr::Expr(Expr::Value(path)))]) =
                args.as_ref().map(|args| args.args.as_slice())
            && let Value::SingleQuotedString(text) = &path.value
        {
            *name = ObjectName::from(vec![Ident::with_quote_and_span('\'', path.span, text)]);
            *args = None;
        }
        ControlFlow::Continue(())
    }

    fn post_visit_expr(&mut self, expr: &mut Expr) -> ControlFlow<()> {
        match expr {
            Expr::Function(Function { over: Some(WindowType::WindowSpec(window)), .. }) => literal_offsets(window),
            Expr::Cast { data_type, .. } | Expr::TypedString(TypedString { data_type, .. }) if self.has_zones => {
                if let DataType::Timestamp(digits @ None, TimezoneInfo::None | TimezoneInfo::WithoutTimeZone) =
                    data_type
                {
                    *digits = Some(6);
                }
            }
            _ => {}
        }
        let rewritten = match &*expr {
            Expr::AtTimeZone { timestamp, time_zone } => {
                Some(call("timezone", vec![*time_zone.clone(), *timestamp.clone()]))
            }
            Expr::CompoundIdentifier(parts) => field_by_dots(parts),
            Expr::Function(call) => if_as_case(call),
            Expr::Interval(interval) => computed_interval(interval),
            other => row_values::rewrite(other),
        };
        if let Some(rewritten) = rewritten {
            *expr = rewritten;
        }
        ControlFlow::Continue(())
    }
}

/// `SEMI JOIN` is `LEFT SEMI JOIN`.
fn name_side_of_semi_joins(from: &mut TableWithJoins) {
    for join in &mut from.joins {
        match &join.join_operator {
            JoinOperator::Semi(constraint) => join.join_operator = JoinOperator::LeftSemi(constraint.clone()),
            JoinOperator::Anti(constraint) => join.join_operator = JoinOperator::LeftAnti(constraint.clone()),
            _ => {}
        }
    }
}

/// A frame takes only an interval that is written out, in words that Arrow knows.
fn literal_offsets(window: &mut WindowSpec) {
    let Some(WindowFrame { units: WindowFrameUnits::Range, start_bound, end_bound }) = &mut window.window_frame else {
        return;
    };
    for bound in end_bound.iter_mut().chain([start_bound]) {
        let (WindowFrameBound::Preceding(Some(offset)) | WindowFrameBound::Following(Some(offset))) = bound else {
            continue;
        };
        let text = match &**offset {
            Expr::Cast { expr, data_type: DataType::Interval { .. }, .. } => written(expr),
            Expr::Interval(Interval { value, leading_field: Some(unit), last_field: None, .. }) => {
                written(value).map(|count| format!("{count} {unit}"))
            }
            _ => None,
        };
        if let Some(text) = text.as_deref().and_then(literals::interval).map(spelt_out) {
            **offset = Expr::Interval(Interval {
                value: Box::new(Expr::value(Value::SingleQuotedString(text))),
                leading_field: None,
                leading_precision: None,
                last_field: None,
                fractional_seconds_precision: None,
            });
        }
    }
}

/// The arguments of a table function are computed by Arrow, which reads fewer times and durations than a cast does.
fn in_arrows_words(expr: &mut Expr) {
    let (text, data_type) = match &*expr {
        Expr::Cast { expr, data_type, .. } => (written(expr), data_type),
        Expr::TypedString(TypedString { data_type, value, .. }) => (value.value.clone().into_string(), data_type),
        _ => return,
    };
    let respelt = text.and_then(|text| match data_type {
        DataType::Timestamp(..) => literals::timestamp(&text),
        DataType::Interval { .. } => literals::interval(&text).map(spelt_out),
        _ => None,
    });
    if let Some(text) = respelt {
        *expr = cast(Expr::value(Value::SingleQuotedString(text)), data_type.clone());
    }
}

fn spelt_out(IntervalMonthDayNano { months, days, nanoseconds }: IntervalMonthDayNano) -> String {
    format!(
        "{months} months {days} days {} seconds {} nanoseconds",
        nanoseconds / 1_000_000_000,
        nanoseconds % 1_000_000_000
    )
}

fn written(expr: &Expr) -> Option<String> {
    match expr {
        Expr::Value(ValueWithSpan { value: Value::SingleQuotedString(text) | Value::Number(text, _), .. }) => {
            Some(text.clone())
        }
        _ => None,
    }
}

pub(in crate::engine) fn call(name: &str, arguments: Vec<Expr>) -> Expr {
    let args = arguments.into_iter().map(|argument| FunctionArg::Unnamed(FunctionArgExpr::Expr(argument))).collect();
    Expr::Function(Function {
        name: ObjectName::from(vec![Ident::new(name)]),
        uses_odbc_syntax: false,
        parameters: FunctionArguments::None,
        args: FunctionArguments::List(FunctionArgumentList { duplicate_treatment: None, args, clauses: Vec::new() }),
        filter: None,
        null_treatment: None,
        over: None,
        within_group: Vec::new(),
    })
}

pub(in crate::engine) fn binary(left: Expr, op: BinaryOperator, right: Expr) -> Expr {
    Expr::BinaryOp { left: Box::new(left), op, right: Box::new(right) }
}

/// `SELECT items FROM (inner)`
pub(in crate::engine) fn select_from(items: Vec<SelectItem>, inner: Query) -> Option<Box<Query>> {
    let mut outer = super::parse_query("SELECT * FROM (SELECT 1)").ok()?;
    let SetExpr::Select(select) = &mut *outer.body else { return None };
    let TableFactor::Derived { subquery, .. } = &mut select.from[0].relation else { return None };
    **subquery = inner;
    select.projection = items;
    Some(outer)
}

/// DataFusion's `ORDER BY ALL` takes only plain columns, and after a `UNION` does nothing.
fn order_by_all(query: &mut Query) -> Option<()> {
    let order = query.order_by.as_mut()?;
    let OrderByKind::All(options) = order.kind else { return None };
    let is_one_column =
        |item: &SelectItem| matches!(item, SelectItem::UnnamedExpr(_) | SelectItem::ExprWithAlias { .. });
    match query.body.as_select().filter(|select| select.projection.iter().all(is_one_column)) {
        Some(select) => {
            let place = |place: usize| Expr::value(Value::Number(place.to_string(), false));
            let keys =
                (1..=select.projection.len()).map(|at| OrderByExpr { expr: place(at), options, with_fill: None });
            order.kind = OrderByKind::Expressions(keys.collect());
        }
        None => {
            let mut outer = super::parse_query("SELECT * FROM (SELECT 1)").ok()?;
            let SetExpr::Select(select) = &mut *outer.body else { return None };
            let TableFactor::Derived { subquery, .. } = &mut select.from[0].relation else { return None };
            std::mem::swap(&mut subquery.body, &mut query.body);
            query.body = outer.body;
        }
    }
    Some(())
}

/// `attrs.URI` is `attrs['URI']`, where DataFusion would look for `uri`.
fn field_by_dots(parts: &[Ident]) -> Option<Expr> {
    let map = parts.iter().take(2).position(|part| super::normalised(part) == "attrs")?;
    let (column, key) = parts.split_at(map + 1);
    let key: Vec<&str> = key.iter().map(|part| part.value.as_str()).collect();
    let root = match column {
        [name] => Expr::Identifier(name.clone()),
        qualified => Expr::CompoundIdentifier(qualified.to_vec()),
    };
    let index = Expr::value(Value::SingleQuotedString(key.join(".")));
    let access_chain = vec![AccessExpr::Subscript(Subscript::Index { index })];
    (!key.is_empty()).then(|| Expr::CompoundFieldAccess { root: Box::new(root), access_chain })
}

/// `if(condition, then, else)`, which like `CASE` computes only the value that it gives.
fn if_as_case(call: &Function) -> Option<Expr> {
    let FunctionArguments::List(list) = &call.args else { return None };
    let plain = list.args.iter().map(|argument| match argument {
        FunctionArg::Unnamed(FunctionArgExpr::Expr(value)) => Some(value.clone()),
        _ => None,
    });
    let values: Vec<Expr> = (super::table_name(&call.name) == "if").then(|| plain.collect::<Option<_>>())??;
    let [condition, result, otherwise] = values.try_into().ok()?;
    Some(Expr::Case {
        case_token: AttachedToken::empty(),
        end_token: AttachedToken::empty(),
        operand: None,
        conditions: vec![CaseWhen { condition, result }],
        else_result: Some(Box::new(otherwise)),
    })
}

/// DataFusion takes only literals after `INTERVAL`, and no Go durations. A cast or a product takes anything.
fn computed_interval(interval: &Interval) -> Option<Expr> {
    let is_literal = matches!(&*interval.value, Expr::Value(it) if !matches!(it.value, Value::Placeholder(_)));
    match interval.leading_field {
        None => Some(cast(*interval.value.clone(), DataType::Interval { fields: None, precision: None })),
        Some(_) if is_literal => None,
        Some(_) => {
            let unit = Interval { value: Box::new(Expr::value(Value::Number("1".into(), false))), ..interval.clone() };
            let (left, right) = (interval.value.clone(), Box::new(Expr::Interval(unit)));
            Some(Expr::BinaryOp { left, op: BinaryOperator::Multiply, right })
        }
    }
}

pub(super) fn cast(expr: Expr, data_type: DataType) -> Expr {
    Expr::Cast { kind: CastKind::Cast, expr: Box::new(expr), data_type, array: false, format: None }
}

/// False for a query with `INTO`, or with a statement inside it.
pub(super) fn only_reads(query: &Query) -> bool {
    struct Writes;
    impl Visitor for Writes {
        type Break = ();
        fn pre_visit_statement(&mut self, _: &Statement) -> ControlFlow<()> {
            ControlFlow::Break(())
        }
        fn pre_visit_select(&mut self, select: &Select) -> ControlFlow<()> {
            if select.into.is_some() { ControlFlow::Break(()) } else { ControlFlow::Continue(()) }
        }
    }
    !walk(query, &mut Writes)
}
