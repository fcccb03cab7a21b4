//! The algebraic rules. The first that matches is applied, and what it builds is simplified in turn.
//!
//! Integer sums keep their constant part outermost, where the back end takes it as an address's displacement.

use cranepipe_ir::Scalar;

use super::pattern::rules;

fn power_of_two([k, ..]: [Scalar; 3]) -> bool {
    k.bits.is_power_of_two()
}

fn exact_reciprocal([k, ..]: [Scalar; 3]) -> bool {
    k.float().to_bits() << 12 == 0 && (1e-4..1e4).contains(&k.float().abs())
}

fn ordinary_product([k, l, _]: [Scalar; 3]) -> bool {
    (1e-4..1e4).contains(&(k.float() * l.float()).abs())
}

fn shifts_add_up([k, l, _]: [Scalar; 3]) -> bool {
    k.bits + l.bits < 8
}

fn masks_nothing([shift, mask, _]: [Scalar; 3]) -> bool {
    u64::from(mask.bits.trailing_ones()) + shift.bits % u64::from(mask.size) >= mask.size.into()
}

rules! {
    ALGEBRA:
    (FAdd a {-0.0}) => a;
    (FAdd a {0.0}) ~> a;
    (FAdd a (FNeg b)) => (FSub a b);
    (FSub a k) => (FAdd a (FNeg k));
    (FSub a (FNeg b)) => (FAdd a b);
    (FSub {0.0} a) ~> (FNeg a);
    (FMul a {1.0}) => a;
    (FMul a {-1.0}) => (FNeg a);
    (FMul a {0.0}) ~> {0.0};
    (FMul (FNeg a) (FNeg b)) => (FMul a b);
    (FMul (FNeg a) k) => (FMul a (FNeg k));
    (FMul (FMul a k) l) ~> (FMul a (FMul k l)) if ordinary_product;
    (FMul (FAbs a) (FAbs a)) => (FMul a a);
    (FMul (FSqrt a) (FSqrt a)) ~> a;
    (FDiv a k) => (FMul a (FDiv {1.0} k)) if exact_reciprocal;
    (FDiv a (FDiv {1.0} b)) ~> (FMul a b);
    (FFma a {1.0} b) => (FAdd a b);
    (FFma a {-1.0} b) => (FSub b a);
    (FFma a {0.0} b) ~> b;
    (FFma a b {0.0}) ~> (FMul a b);
    (FFma k l a) ~> (FAdd a (FMul k l));
    (FFma (FNeg a) k b) => (FFma a (FNeg k) b);
    (FNeg (FNeg a)) => a;
    (FNeg (FSub a b)) ~> (FSub b a);
    (FAbs (FAbs a)) => (FAbs a);
    (FAbs (FNeg a)) => (FAbs a);
    (FMin a a) => a;
    (FMax a a) => a;
    (FMin (FMin a b) b) => (FMin a b);
    (FMax (FMax a b) b) => (FMax a b);
    (FMax (FMin (FMax a {0.0}) {1.0}) {0.0}) => (FMin (FMax a {0.0}) {1.0});
    (FMax (FAbs a) {0.0}) ~> (FAbs a);
    (FFloor (FFloor a)) => (FFloor a);
    (FFloor (IToF a)) => (IToF a);
    (FTrunc (FFloor a)) => (FFloor a);
    (FToI (FTrunc a)) => (FToI a);
    (FLt (FNeg a) (FNeg b)) => (FLt b a);
    (FLe (FNeg a) (FNeg b)) => (FLe b a);
    (FLt (FNeg a) k) => (FLt (FNeg k) a);
    (FLt k (FNeg a)) => (FLt a (FNeg k));
    (FEq (Select a k l) m) => (Select a (FEq k m) (FEq l m));
    (FNe (Select a k l) m) => (Select a (FNe k m) (FNe l m));
    (FLt m (Select a k l)) => (Select a (FLt m k) (FLt m l));
    (FLt (Select a k l) m) => (Select a (FLt k m) (FLt l m));
    (FMul a (Select b {1.0} {0.0})) ~> (Select b a {0.0});
    (FMul a (Select b {0.0} {1.0})) ~> (Select b {0.0} a);
    (FExp2 (FLog2 a)) ~> a;
    (FLog2 (FExp2 a)) ~> a;
    (FPow k a) ~> (FExp2 (FMul a (FLog2 k))) if |[k, ..]| k.float() > 0.0;
    (FPow (FExp2 a) b) ~> (FExp2 (FMul a b));

    (IAdd a [0]) => a;
    (IAdd (IAdd a k) l) => (IAdd a (IAdd k l));
    (IAdd (ISub k a) l) => (ISub (IAdd k l) a);
    (IAdd (IAdd a k) b) => (IAdd (IAdd a b) k);
    (IAdd a (INeg b)) => (ISub a b);
    (IAdd (ISub a b) b) => a;
    (ISub a a) => [0];
    (ISub a k) => (IAdd a (INeg k));
    (ISub [0] a) => (INeg a);
    (ISub a (INeg b)) => (IAdd a b);
    (ISub (IAdd a b) b) => a;
    (ISub (IAdd a k) b) => (IAdd (ISub a b) k);
    (ISub a (IAdd b k)) => (ISub (ISub a b) k);
    (IMul a [0]) => [0];
    (IMul a [-1]) => (INeg a);
    (IMul (IMul a k) l) => (IMul a (IMul k l));
    (IMul a k) => (Shl a (UFindMsb k)) if power_of_two;
    (IMul (IAdd a k) l) => (IAdd (IMul a l) (IMul k l));
    (IMul (Shl a k) l) => (IMul a (Shl l k));
    (UMulHigh a [0]) => [0];
    (UMulHigh a [1]) => [0];
    (INeg (INeg a)) => a;
    (IAbs (IAbs a)) => (IAbs a);
    (IAbs (INeg a)) => (IAbs a);
    (UDiv a k) => (UShr a (UFindMsb k)) if power_of_two;
    (URem a k) => (And a (ISub k [1])) if power_of_two;
    (IDiv a [1]) => a;
    (IRem a [1]) => [0];
    (IMin a a) => a;
    (IMax a a) => a;
    (UMin a a) => a;
    (UMax a a) => a;
    (UMin a [0]) => [0];
    (UMin a [-1]) => a;
    (UMax a [0]) => a;
    (IMin (IMin a k) l) => (IMin a (IMin k l));
    (IMax (IMax a k) l) => (IMax a (IMax k l));
    (UMin (UMin a k) l) => (UMin a (UMin k l));
    (UMin (And a k) l) => (And a k) if |[k, l, _]| k.bits <= l.bits;
    (UMin (URem a k) l) => (URem a k) if |[k, l, _]| k.bits.saturating_sub(1) <= l.bits;

    (And a a) => a;
    (And a [0]) => [0];
    (And a [-1]) => a;
    (And a (Not a)) => [0];
    (And (And a k) l) => (And a (And k l));
    (And (And a b) a) => (And a b);
    (And (Or a b) a) => a;
    (And (Or a b) (Not a)) => (And b (Not a));
    (And (Not a) (Not b)) => (Not (Or a b));
    (And (UShr a k) l) => (UShr a k) if masks_nothing;
    (And (Shl a k) l) => [0] if |[k, l, _]| l.bits >> (k.bits % u64::from(l.size)) == 0;
    (Or a a) => a;
    (Or a [0]) => a;
    (Or a [-1]) => [-1];
    (Or a (Not a)) => [-1];
    (Or (Or a k) l) => (Or a (Or k l));
    (Or (Or a b) a) => (Or a b);
    (Or (And a b) a) => a;
    (Or (And b (Not a)) a) => (Or a b);
    (Or (Not a) (Not b)) => (Not (And a b));
    (Xor a a) => [0];
    (Xor a [0]) => a;
    (Xor a [-1]) => (Not a);
    (Xor (Xor a b) b) => a;
    (Not (Not a)) => a;
    (Not (FEq a b)) => (FNe a b);
    (Not (FNe a b)) => (FEq a b);
    (Not (IEq a b)) => (INe a b);
    (Not (INe a b)) => (IEq a b);
    (Not (ILt a b)) => (ILe b a);
    (Not (ILe a b)) => (ILt b a);
    (Not (ULt a b)) => (ULe b a);
    (Not (ULe a b)) => (ULt b a);
    (Shl a [0]) => a;
    (IShr a [0]) => a;
    (UShr a [0]) => a;
    (Shl [0] a) => [0];
    (IShr [0] a) => [0];
    (UShr [0] a) => [0];
    (Shl (IAdd a k) l) => (IAdd (Shl a l) (Shl k l));
    (Shl (IMul a k) l) => (IMul a (Shl k l));
    (Shl (Shl a k) l) => (Shl a (IAdd k l)) if shifts_add_up;
    (UShr (UShr a k) l) => (UShr a (IAdd k l)) if shifts_add_up;
    (UShr (Shl a k) k) => (And a (UShr [-1] k));

    (IEq a a) => [1];
    (INe a a) => [0];
    (ILt a a) => [0];
    (ILe a a) => [1];
    (ULt a a) => [0];
    (ULe a a) => [1];
    (ULt a [0]) => [0];
    (ULe [0] a) => [1];
    (IEq a k) => (Xor a (Not k)) if |[k, ..]| k.size == 1;
    (INe a k) => (Xor a k) if |[k, ..]| k.size == 1;
    (IEq (IAdd a k) l) => (IEq a (ISub l k));
    (INe (IAdd a k) l) => (INe a (ISub l k));
    (IEq (ISub a b) [0]) => (IEq a b);
    (INe (ISub a b) [0]) => (INe a b);
    (IEq (Select a k l) m) => (Select a (IEq k m) (IEq l m));
    (INe (Select a k l) m) => (Select a (INe k m) (INe l m));

    (Select [1] a b) => a;
    (Select [0] a b) => b;
    (Select a b b) => b;
    (Select (Not a) b c) => (Select a c b);
    (Select a (Select a b c) d) => (Select a b d);
    (Select a b (Select a c d)) => (Select a b d);
    (Select a k b) => (Or a b) if |[k, ..]| k.size == 1 && k.bits == 1;
    (Select a k b) => (And (Not a) b) if |[k, ..]| k.size == 1;
    (Select a b k) => (And a b) if |[k, ..]| k.size == 1 && k.bits == 0;
    (Select a b k) => (Or (Not a) b) if |[k, ..]| k.size == 1;
    (Select a a b) => (Or a b);
    (Select a b a) => (And a b);
    (Select (FLt a b) a b) => (FMin a b);
    (Select (FLt b a) a b) => (FMax a b);
    (Select (ILt a b) a b) => (IMin a b);
    (Select (ILt b a) a b) => (IMax a b);
    (Select (ULt a b) a b) => (UMin a b);
    (Select (ULt b a) a b) => (UMax a b);
    (IToF (Select a k l)) => (Select a (IToF k) (IToF l));
    (UToF (Select a k l)) => (Select a (UToF k) (UToF l));
    (UToF (And a k)) => (IToF (And a k)) if |[k, ..]| k.signed() >= 0;
    (UToF (UShr a k)) => (IToF (UShr a k)) if |[k, ..]| k.bits % 8 != 0 || k.bits == 1;
}
